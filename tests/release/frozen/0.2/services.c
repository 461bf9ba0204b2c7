/* Calls every function of the timers, the journal and the housekeeper. It writes in the current
 * folder.
 */
#include "../0.1/check.h"

#include <hotpath/counters.h>
#include <hotpath/hlog.h>
#include <hotpath/housekeeper.h>
#include <hotpath/journal.h>
#include <hotpath/log.h>
#include <hotpath/pcap.h>
#include <hotpath/recorder.h>
#include <hotpath/socket.h>
#include <hotpath/timers.h>
#include <hotpath/trace.h>

#include <sys/stat.h>
#include <unistd.h>

static struct hp_housekeeper keeper;

static void use_timers(void)
{
    struct hp_timers timers;
    struct hp_timer timer;
    uint64_t word = 0;
    CHECK(hp_timers_footprint(HP_TIMERS_MAX_COUNT));
    OK(hp_timers_init(&timers, &arena, 2, 100, &err));
    CHECK(hp_timers_set(&timers, 200, 1, &timer) && hp_timers_set(&timers, 300, 2, NULL));
    CHECK(timers.pending == timers.capacity && hp_timers_cancel(&timers, timer));
    CHECK(hp_timers_next_ns(&timers) <= 300 && !hp_timers_expire(&timers, 299, &word));
    CHECK(hp_timers_expire(&timers, 300, &word) && word == 2);
}

static void use_journal(struct hp_journal *journal)
{
    struct hp_journal_reader reader;
    struct hp_journal_record record;
    void *room;
    unlink("frozen.journal");
    OK(hp_journal_open(journal, "frozen.journal", &(struct hp_journal_opts){.max_size_bytes = 8},
                       &err));
    CHECK(!journal->recovery.recovered && !journal->recovery.cut_bytes &&
          !journal->recovery.incomplete && journal->ring.memory.locked);
    CHECK(hp_journal_append(journal, "one", 4) == HP_ROOM_OK);
    CHECK(hp_journal_reserve(journal, HP_JOURNAL_MAX_SIZE_BYTES, &room) == HP_ROOM_TOO_BIG);
    CHECK(hp_journal_reserve(journal, 8, &room) == HP_ROOM_OK && hp_journal_commit(journal, 0));
    OK(hp_journal_drain(journal, &err));
    OK(hp_journal_sync(journal, &err));
    CHECK(hp_journal_synced(journal) == 2 && journal->sequence == 2);
    OK(hp_journal_reader_open(&reader, "frozen.journal", &err));
    CHECK(hp_journal_reader_next(&reader, &record, &err) == 1 && record.sequence == 1);
    CHECK(record.size_bytes == 4 && !strcmp(record.bytes, "one"));
    CHECK(hp_journal_reader_next(&reader, &record, &err) == 1);
    CHECK(!hp_journal_reader_next(&reader, &record, &err) && reader.unclosed && !reader.cut_bytes);
    hp_journal_reader_close(&reader);
}

static int fail_once(void *runs, struct hp_error *error)
{
    return (*(int *)runs)++ ? 0 : hp_error_set(error, -EIO, HP_CAUSE_SYSTEM, NULL, "not yet");
}

static void use_own_task(void)
{
    static int runs;
    struct hp_task_report report;
    OK(hp_housekeeper_add(
        &keeper, &(struct hp_task){.name = "own", .context = &runs, .run = fail_once}, &err));
    for (int reports = 0; reports < 2;) {
        CHECK(hp_housekeeper_poll(&keeper, 60000000000, &report));
        CHECK(strlen(report.name) < HP_TASK_NAME_BYTES);
        if (!strcmp(report.name, "own") && report.state != HP_TASK_BLOCKED)
            CHECK(report.state == (reports++ ? HP_TASK_WORKING : HP_TASK_FAILING));
    }
}

static void add_rings(struct hp_counters *counters)
{
    static struct hp_ring ring;
    static struct hp_msgring msgring;
    struct hp_counter *counter;
    OK(hp_counters_create(counters, "frozen", NULL, &err));
    OK(hp_ring_init(&ring, &arena, 8, 8, &err));
    OK(hp_counters_add(counters, "ring", HP_COUNTER_RING, &counter, &err));
    OK(hp_housekeeper_add_ring(&keeper, &ring, counter, &err));
    OK(hp_msgring_init(&msgring, &arena, 8, 64, &err));
    OK(hp_counters_add(counters, "msgring", HP_COUNTER_RING, &counter, &err));
    OK(hp_housekeeper_add_msgring(&keeper, &msgring, counter, &err));
}

static off_t size_of(const char *path)
{
    struct stat status;
    OK(stat(path, &status));
    return status.st_size;
}

static void use_optional_archives(void)
{
    static struct hp_recorder recorder;
    struct hp_line line;
    const struct hp_routes routes = {
        .lines = &line, .line_count = 1, .destinations = &line.to, .destination_count = 1};
    struct hp_port *inner, *tap;
    struct hp_hist hist;
    struct hp_hlog_reader reader;
    struct hp_hlog_interval interval;
    struct hp_hist_summary summary;
    FILE *hlog = tmpfile();
    CHECK(hlog);
    OK(hp_housekeeper_create(&keeper, NULL, &err));
    OK(hp_recorder_open(&recorder, &arena, &the_clock, "kept.events",
                        &(struct hp_recorder_opts){.allow_less = true}, &err));
    OK(hp_housekeeper_add_recorder(&keeper, &recorder, &err));
    OK(hp_hist_init(&hist, &arena, NULL, &err));
    OK(hp_housekeeper_add_hlog(&keeper, &hist, 0, fileno(hlog), &err));
    OK(hp_line_parse(&line, "127.0.0.1:9001", &err));
    OK(hp_socket_open(&inner, &arena, &routes, NULL, &err));
    OK(hp_pcap_tap(&tap, &arena, &the_clock, inner, "kept.pcap", &routes, NULL, &err));
    OK(hp_housekeeper_add_tap(&keeper, tap, &err));

    off_t events_bytes = size_of("kept.events");
    hp_hist_record(&hist, 42);
    CHECK(hp_port_send(tap, 0, "a", 1) == HP_SEND_SENT);
    usleep(200000); /* a recorder flushes only now and then */
    OK(hp_housekeeper_destroy(&keeper, &err));
    CHECK(size_of("kept.pcap") > 24 && size_of("kept.events") > events_bytes);
    rewind(hlog);
    hp_hist_reset(&hist);
    hp_hlog_reader_init(&reader, hlog, NULL);
    CHECK(hp_hlog_reader_next(&reader, &interval, &hist, &err) == 1);
    CHECK(hp_hist_summarize(&hist, &summary) && summary.count == 1 && summary.max == 42);
    hp_hlog_reader_destroy(&reader);
    fclose(hlog);
    hp_port_close(tap);
    hp_port_close(inner);
    OK(hp_recorder_close(&recorder, &err));
}

int main(void)
{
    static struct hp_journal journal;
    static struct hp_trace trace;
    static struct hp_log log;
    struct hp_counters counters;
    set_up((size_t)16 << 20);
    use_timers();
    use_journal(&journal);

    CHECK(HP_HOUSEKEEPER_MAX_TASKS > 8);
    OK(hp_housekeeper_create(&keeper, &(struct hp_housekeeper_opts){.patience_ns = 60000000000},
                             &err));
    OK(hp_log_init(&log, &arena, &the_clock, NULL, &err));
    OK(hp_trace_init(&trace, &arena, &the_clock, (const char *[]){"in", NULL}, NULL, &err));
    OK(hp_trace_save(&trace, "kept.trace", &err));
    OK(hp_housekeeper_add_clock(&keeper, &the_clock, &err));
    OK(hp_housekeeper_add_logs(&keeper, (struct hp_log *[]){&log}, 1, STDERR_FILENO, &err));
    OK(hp_housekeeper_add_trace(&keeper, &trace, &err));
    OK(hp_housekeeper_add_journal(&keeper, &journal, 0, &err));
    add_rings(&counters);
    use_own_task();
    OK(hp_housekeeper_destroy(&keeper, &err));
    CHECK(!keeper.abandoned);
    hp_counters_destroy(&counters);
    OK(hp_trace_close(&trace, &err));
    OK(hp_journal_close(&journal, &err));
    use_optional_archives();
    return 0;
}
