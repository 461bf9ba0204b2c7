/* Calls every function of the core archive but the ports'. It writes in the current folder. */
#include "check.h"

#include <hotpath/affinity.h>
#include <hotpath/hist.h>
#include <hotpath/live.h>
#include <hotpath/log.h>
#include <hotpath/msgring.h>
#include <hotpath/pacer.h>
#include <hotpath/placement.h>
#include <hotpath/pool.h>
#include <hotpath/resident.h>
#include <hotpath/ring.h>
#include <hotpath/skew.h>
#include <hotpath/trace.h>

#include <unistd.h>

static void use_basics(void)
{
    static unsigned char memory[256];
    struct hp_arena wrapped;
    struct hp_cpuset set;
    char text[16];
    CHECK(hp_error_set(&err, -EIO, HP_CAUSE_SYSTEM, "retry", "%d", 7) == -EIO &&
          !strcmp(err.what, "7"));
    OK(hp_cpuset_parse(&set, "1-3", &err));
    CHECK(hp_cpuset_add(&set, 5));
    hp_cpuset_remove(&set, 2);
    CHECK(hp_cpuset_has(&set, 3) && hp_cpuset_count(&set) == 3 && hp_cpuset_next(&set, 3) == 5);
    CHECK(hp_cpuset_format(&set, text, sizeof text) == 5 && !strcmp(text, "1,3,5"));
    OK(hp_arena_wrap(&wrapped, memory, sizeof memory, NULL, &err));
    CHECK(hp_arena_alloc(&wrapped, 200, 1) == memory && !hp_arena_alloc(&wrapped, 200, 1));
    CHECK(!strcmp(hp_pages_name(wrapped.pages), "small"));
    hp_arena_destroy(&wrapped);
    hp_cpu_relax();
}

static void *verify(void *cpu)
{
    return hp_thread_verify(*(int *)cpu, NULL) ? NULL : cpu;
}

static void use_host(void)
{
    struct hp_topology topology;
    struct hp_placement placement;
    struct hp_thread_usage usage;
    struct hp_resident resident;
    struct hp_skew skew;
    pthread_t thread;
    void *answer = NULL;
    unsigned faults = 1;
    int node = 0;
    OK(hp_placement_propose(&placement, NULL, 1, NULL, &err));
    CHECK(!hp_placement_check(&placement, NULL, &faults, NULL, &err) && !faults);
    int cpu = hp_cpuset_next(&placement.hot, -1);
    OK(hp_topology_read(&topology, NULL, &err));
    CHECK(hp_topology_cpu(&topology, cpu)->allowed);
    hp_topology_destroy(&topology);
    CHECK(!hp_topology_nic_node("lo", &node, NULL, &err) && node == HP_UNKNOWN);
    OK(hp_skew_measure(&skew, &the_clock, hp_cpuset_next(&placement.housekeeping, -1), cpu, &err));
    CHECK(hp_skew_correct(&skew, 5) == 5 - (uint64_t)skew.correction_ticks);
    OK(hp_thread_start(&thread, cpu, verify, &cpu, &(struct hp_thread_opts){.name = "hot"}, &err));
    CHECK(!pthread_join(thread, &answer) && answer);
    OK(hp_thread_pin(cpu, &err));
    OK(hp_thread_confine(&placement.housekeeping, &err));
    OK(hp_resident_lock(&resident, &(struct hp_resident_opts){.allow = HP_ALLOW_UNLOCKED}, &err));
    CHECK(!hp_thread_read_usage(&usage, &err) && usage.page_faults && resident.code_bytes);
}

static void use_clock(void)
{
    uint64_t ticks = hp_clock_ticks(&the_clock);
    usleep(1000);
    hp_clock_recalibrate(&the_clock);
    uint64_t at_ns = hp_clock_at_ns(&the_clock, ticks);
    CHECK(hp_clock_ticks_ordered(&the_clock) > ticks && hp_clock_now_ns(&the_clock) > at_ns);
    CHECK(hp_clock_wall_ns(&the_clock) > hp_clock_to_wall_ns(&the_clock, at_ns));
    CHECK(hp_clock_span_ns(&the_clock, hp_clock_hz(&the_clock)) - 999999000 < 2000);
    CHECK(hp_clock_measure_offset(&the_clock).error_ns > 0);
}

static void use_pool(void)
{
    struct hp_pool pool;
    void *object;
    CHECK(hp_pool_footprint(24, 2, NULL) >= 48);
    OK(hp_pool_init(&pool, &arena, 24, 2, NULL, &err));
    object = hp_pool_get(&pool);
    CHECK(hp_pool_at(&pool, hp_pool_index(&pool, object)) == object && hp_pool_in_use(&pool) == 1);
    hp_pool_put(&pool, object);
    CHECK(!hp_pool_in_use(&pool) && hp_pool_high_water(&pool) == 1);
    OK(hp_pool_init(&pool, &arena, 24, 1, &(struct hp_pool_opts){.align_bytes = 64}, &err));
    CHECK(hp_pool_get_checked(&pool, &object) == HP_POOL_OK &&
          hp_pool_put_checked(&pool, object) == HP_POOL_OK);
    CHECK(hp_pool_check(&pool, object) == HP_POOL_NOT_IN_USE);
}

static void use_ring(const char *name)
{
    struct hp_ring ring;
    struct hp_ring_stats stats;
    int values[4] = {1, 2};
    CHECK(hp_ring_footprint(sizeof(int), 3) > 0);
    OK(hp_ring_init(&ring, &arena, sizeof(int), 3, &err));
    CHECK(hp_ring_reserve(&ring.producer));
    *(int *)hp_ring_reserve_until(&ring.producer, &the_clock, 0) = 7;
    hp_ring_commit(&ring.producer);
    CHECK(hp_ring_push(&ring.producer, values, sizeof(int)));
    CHECK(hp_ring_push_batch(&ring.producer, values, sizeof(int), 4) == 2);
    hp_ring_read_stats(&ring, &stats);
    CHECK(stats.depth == ring.capacity && stats.full_count == 1);
    CHECK(hp_ring_peek(&ring.consumer) == hp_ring_peek_until(&ring.consumer, &the_clock, 0));
    hp_ring_release(&ring.consumer);
    CHECK(hp_ring_pop(&ring.consumer, &values[3], sizeof(int)) && values[3] == 1);
    CHECK(hp_ring_pop_batch(&ring.consumer, values, sizeof(int), 4) == 2 && values[1] == 2);
    OK(hp_ring_open(&ring, name, HP_END_PRODUCER, 8, 8,
                    &(struct hp_ring_opts){.memory.allow = HP_ALLOW_UNLOCKED}, &err));
    hp_ring_close(&ring);
    OK(hp_ring_unlink(name, &err));
}

static void use_msgring(const char *name)
{
    struct hp_msgring ring;
    struct hp_ring_stats stats;
    size_t size_bytes = 0;
    void *room;
    CHECK(hp_msgring_footprint(100, 1024) > 1024);
    OK(hp_msgring_init(&ring, &arena, 100, 1024, &err));
    CHECK(hp_msgring_reserve(&ring.producer, 10, &room) == HP_ROOM_OK);
    hp_msgring_abort(&ring.producer);
    CHECK(hp_msgring_reserve_until(&ring.producer, 10, &room, &the_clock, 0) == HP_ROOM_OK);
    CHECK(hp_msgring_commit(&ring.producer, 0) &&
          hp_msgring_push(&ring.producer, "abc", 4) == HP_ROOM_OK);
    hp_msgring_read_stats(&ring, &stats);
    CHECK(stats.depth == 2 * HP_MSGRING_RECORD_BYTES(4) &&
          hp_msgring_peek(&ring.consumer, &size_bytes) && !size_bytes);
    hp_msgring_release(&ring.consumer);
    CHECK(hp_msgring_peek_until(&ring.consumer, &size_bytes, &the_clock, 0) && size_bytes == 4);
    OK(hp_msgring_open(&ring, name, HP_END_CONSUMER, 8, 64,
                       &(struct hp_ring_opts){.memory.allow = HP_ALLOW_UNLOCKED}, &err));
    hp_msgring_close(&ring);
    OK(hp_ring_unlink(name, &err));
}

static void use_hist(void)
{
    const struct hp_hist_opts opts = {.highest = 1000, .digits = 2};
    struct hp_hist hists[3], view;
    struct hp_hist_summary summary;
    struct hp_hist_bucket bucket = {0};
    uint64_t value = 0;
    CHECK(hp_hist_footprint(&opts) > 0);
    for (int i = 0; i < 3; i++)
        OK(hp_hist_init(&hists[i], &arena, &opts, &err));
    hp_hist_record(hists, 5);
    hp_hist_record_n(hists, 7, 2);
    hp_hist_record_corrected(hists, 30, 10);
    OK(hp_hist_view(&view, hists->memory, hists->memory_bytes, &err));
    OK(hp_hist_snapshot(&view, &hists[1], &hists[2], &err));
    OK(hp_hist_merge(&hists[1], &hists[2], &err));
    CHECK(hp_hist_summarize(&hists[1], &summary) && summary.count == 12 && summary.max == 30);
    CHECK(hp_hist_percentile(hists, 50, &value) && value == 7 && hp_hist_next(hists, &bucket) &&
          bucket.lowest == 5);
    hp_hist_reset(hists);
    CHECK(!hp_hist_summarize(hists, &summary));
}

static void use_live_and_log(void)
{
    static struct hp_live live;
    static struct hp_log log;
    static struct hp_log_entry entry;
    struct hp_live_reader reader;
    CHECK(hp_live_footprint(sizeof(int), NULL) > 0 && hp_log_footprint(NULL) > 0);
    OK(hp_live_init(&live, &arena, sizeof(int), &(int){1}, NULL, &err));
    hp_live_attach(&live, &reader);
    OK(hp_live_publish(&live, &(int){2}, &err));
    CHECK(hp_live_reclaim(&live) == 1 && *(const int *)hp_live_read(&reader) == 2);
    hp_live_detach(&reader);
    CHECK(*(const int *)hp_live_lock(&live) == 2);
    hp_live_unlock(&live);
    hp_live_destroy(&live);

    OK(hp_log_init(&log, &arena, &the_clock, NULL, &err));
    HP_LOG(&log, "%d %s", 4, "lots");
    CHECK(hp_log_read(&log, &entry) && !strcmp(entry.text, "4 lots") && !hp_log_dropped(&log));
    OK(hp_log_drain(&log, stdout, &err));
}

static void use_pacer_and_trace(void)
{
    static struct hp_trace trace;
    struct hp_pacer pacer;
    struct hp_request request;
    struct hp_trace_record record;
    struct hp_trace_reader reader;
    uint64_t due_ns = 0, stage_ns = 0, total_ns = 1;
    OK(hp_pacer_init(&pacer, 1000, 5, &(struct hp_pacer_opts){.window = 1}, &err));
    CHECK(hp_pacer_take(&pacer, 6, &due_ns) && due_ns == 5 && pacer.due_ns == 1000006);
    hp_pacer_finish(&pacer);
    CHECK(!pacer.unfinished && hp_trace_footprint(NULL) > 0);
    OK(hp_trace_init(&trace, &arena, &the_clock, (const char *[]){"due", "work", NULL}, NULL,
                     &err));
    OK(hp_trace_save(&trace, "core.trace", &err));
    hp_request_begin(&request, 9);
    hp_request_mark_ns(&request, 0, due_ns);
    hp_request_mark(&request, 1, hp_clock_ticks(&the_clock));
    hp_trace_end(&trace, &request, HP_OUTCOME_COMPLETED);
    hp_trace_drain(&trace);
    CHECK(!hp_trace_read(&trace, &record) && !hp_trace_dropped(&trace));
    OK(hp_trace_close(&trace, &err));
    OK(hp_trace_reader_open(&reader, "core.trace", &err));
    CHECK(hp_trace_reader_next(&reader, &record, &err) == 1 && record.id == 9);
    CHECK(hp_trace_stage_ns(&record, 1, &stage_ns) && hp_trace_total_ns(&record, &total_ns) &&
          stage_ns == total_ns);
    hp_trace_reader_close(&reader);
}

int main(void)
{
    char name[32];
    snprintf(name, sizeof name, "frozen-%d", (int)getpid());
    set_up(4 << 20);
    use_basics();
    use_host();
    use_clock();
    use_pool();
    use_ring(name);
    use_msgring(name);
    use_hist();
    use_live_and_log();
    use_pacer_and_trace();
    return 0;
}
