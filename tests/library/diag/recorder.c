/* The recorder on the real kernel, as a user's own program would have it. */
#include "test.h"

#include "diag/recorder/recorder.h"

#include <hotpath/affinity.h>
#include <hotpath/trace.h>

#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#define MS UINT64_C(1000000)

static struct hp_clock the_clock;
static struct hp_recorder recorder;
static const char *path;

static uint64_t now_ns(void)
{
    return hp_clock_now_ns(&the_clock);
}

static int open_recorder(bool allow_less)
{
    path = path ? path : text_of("%s/a.events", test_folder());
    assert_ok(hp_clock_init(&the_clock, &(struct hp_clock_opts){.allow_system = true}, &err));
    return hp_recorder_open(&recorder, test_arena(hp_recorder_footprint(NULL)), &the_clock, path,
                            &(struct hp_recorder_opts){.allow_less = allow_less}, &err);
}

static void start(void)
{
    path = NULL;
    if (geteuid())
        skip_because("recording interrupts and other tasks needs root");
    assert_ok(open_recorder(false));
}

static void spin(uint64_t duration_ns)
{
    for (uint64_t end_ns = now_ns() + duration_ns; now_ns() < end_ns;) {
    }
}

/* The events of this kind and name that began within the time. */
static struct tally {
    uint64_t count, ns, detail;
} tally(enum hp_event_kind kind, const char *name, uint64_t from_ns, uint64_t to_ns)
{
    struct hp_recorder_reader reader;
    struct tally sum = {0};
    assert_ok(hp_recorder_reader_open(&reader, path, &err));
    for (struct hp_event event; hp_recorder_reader_next(&reader, &event, &err) > 0;)
        if (event.kind == kind && strstr(event.name, name) && event.start_ns >= from_ns &&
            event.start_ns <= to_ns)
            sum = (struct tally){sum.count + 1, sum.ns + event.end_ns - event.start_ns,
                                 sum.detail + event.detail};
    hp_recorder_reader_close(&reader);
    return sum;
}

static void fault(size_t count)
{
    size_t page_bytes = (size_t)getpagesize();
    char *page = mmap(NULL, page_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    while (count--) {
        *(volatile char *)page = 1;
        madvise(page, page_bytes, MADV_DONTNEED);
    }
    munmap(page, page_bytes);
}

static void check_sleep_and_faults(void)
{
    uint64_t asleep_ns = now_ns();
    usleep(20000);
    uint64_t awake_ns = now_ns();
    fault(100);
    uint64_t end_ns = now_ns();
    assert_ok(hp_recorder_close(&recorder, &err));
    assert_in_range(tally(HP_EVENT_BLOCKED, "", asleep_ns, awake_ns).ns, 10 * MS,
                    awake_ns - asleep_ns + MS);
    assert_in_range(tally(HP_EVENT_PAGE_FAULT, "minor", awake_ns - MS, end_ns).count, 100, 120);
    assert_int_equal(tally(HP_EVENT_LOST, "", 0, UINT64_MAX).count, 0);
}

TEST(a_sleep_and_faults_are_recorded_when_they_happened)
{
    start();
    check_sleep_and_faults();
}

TEST(a_restart_adds_to_the_file_and_a_second_writer_is_refused)
{
    static struct hp_recorder second;
    start();
    fault(50);
    assert_error(hp_recorder_open(&second, test_arena(hp_recorder_footprint(NULL)), &the_clock,
                                  path, NULL, &err),
                 -EBUSY, HP_CAUSE_BUSY, "already being written");
    assert_ok(hp_recorder_close(&recorder, &err));
    uint64_t restart_ns = now_ns();
    assert_ok(open_recorder(false));
    check_sleep_and_faults();
    assert_true(tally(HP_EVENT_PAGE_FAULT, "", 0, restart_ns).count >= 50);
}

static void *spin_briefly(void *unused)
{
    spin(100 * MS);
    return unused;
}

static void share_a_cpu(void)
{
    pthread_t thread;
    assert_ok(hp_thread_pin(allowed_cpu(0), &err));
    assert_ok(open_recorder(false));
    assert_ok(hp_thread_start(&thread, allowed_cpu(0), spin_briefly, NULL,
                              &(struct hp_thread_opts){.name = "rival"}, &err));
    spin(200 * MS);
    pthread_join(thread, NULL);
    assert_ok(hp_recorder_close(&recorder, &err));
    assert_true(tally(HP_EVENT_PREEMPTED, "rival", 0, UINT64_MAX).ns > 5 * MS);
    assert_true(tally(HP_EVENT_INTERRUPT, "", 0, UINT64_MAX).count > 1);
}

TEST(a_rival_is_named_and_interrupts_are_seen)
{
    start();
    assert_ok(hp_recorder_close(&recorder, &err));
    assert_int_equal(run_in_child(share_a_cpu), 0);
}

TEST(the_loop_reports_its_stalls_its_busy_stretches_and_its_idle_time)
{
    start();
    uint64_t at_ns = recorder.turn_ns + 1;
    static const struct {
        uint64_t us;
        bool idle;
    } turns[] = {{1, true},   {51, true}, {52, true},  {58, false}, {64, false},
                 {70, false}, {71, true}, {75, false}, {76, true}};
    for (size_t i = 0; i < sizeof turns / sizeof *turns; i++)
        hp_recorder_turn(&recorder, at_ns + turns[i].us * 1000, turns[i].idle);
    assert_ok(hp_recorder_close(&recorder, &err));
    assert_int_equal(tally(HP_EVENT_STALL, "", 0, UINT64_MAX).ns, 50000);
    assert_int_equal(tally(HP_EVENT_BUSY, "", 0, UINT64_MAX).ns, 18000);
    assert_int_equal(tally(HP_EVENT_PROGRESS, "", 0, UINT64_MAX).detail, 54001);
}

TEST(what_overflows_is_counted_as_lost)
{
    start();
    fault(20000);
    hp_recorder_drain(&recorder);
    fault(1);
    for (uint64_t turn = 1; turn <= 3000; turn++)
        hp_recorder_turn(&recorder, recorder.turn_ns + MS, true);
    assert_ok(hp_recorder_close(&recorder, &err));
    uint64_t kept = 2 * tally(HP_EVENT_PAGE_FAULT, "", 0, UINT64_MAX).count +
                    tally(HP_EVENT_STALL, "", 0, UINT64_MAX).count;
    assert_true(kept < 20000 && kept + tally(HP_EVENT_LOST, "", 0, UINT64_MAX).detail >= 42990);
}

static size_t file_bytes(void)
{
    struct stat status;
    assert_int_equal(stat(path, &status), 0);
    return (size_t)status.st_size;
}

static void reopen(struct hp_recorder_opts opts)
{
    assert_ok(hp_recorder_close(&recorder, &err));
    assert_int_equal(unlink(path), 0);
    assert_ok(hp_recorder_open(&recorder, test_arena(hp_recorder_footprint(&opts)), &the_clock,
                               path, &opts, &err));
}

TEST(a_storm_of_events_keeps_to_the_bound_and_hides_no_long_one)
{
    start();
    reopen((struct hp_recorder_opts){.bytes_per_s = 4096});
    uint64_t start_ns = now_ns();
    for (int i = 0; i < 20000; i++) {
        fault(1);
        spin(8000);
        if (i % 100 == 0)
            hp_recorder_drain(&recorder);
    }
    uint64_t asleep_ns = now_ns();
    usleep(20000);
    fault(2000);
    assert_ok(hp_recorder_close(&recorder, &err));
    assert_true(file_bytes() <= 4096 * (65 + (now_ns() - start_ns) / (1000 * MS)));
    assert_true(tally(HP_EVENT_OMITTED, "", 0, UINT64_MAX).count > 0);
    assert_true(tally(HP_EVENT_BLOCKED, "", asleep_ns, UINT64_MAX).ns > 10 * MS);
    struct tally faults = tally(HP_EVENT_PAGE_FAULT, "", asleep_ns, UINT64_MAX);
    assert_true(faults.count < 1000 && faults.ns > MS / 4);
}

static size_t count_samples(void)
{
    struct hp_recorder_reader reader;
    size_t count = 0;
    assert_ok(hp_recorder_reader_open(&reader, path, &err));
    for (union stored_record record; hp_priv_recorder_next(&reader, &record, &err) > 0;)
        count += record.sample.kind == STORED_SAMPLE;
    hp_recorder_reader_close(&reader);
    return count;
}

TEST(only_the_samples_of_slow_stretches_are_kept)
{
    start();
    for (int is_slow = 0; is_slow < 2; is_slow++) {
        reopen((struct hp_recorder_opts){.stacks = true, .long_ns = is_slow ? MS : 10000 * MS});
        for (int turn = 0; turn < 10; turn++) {
            spin(2 * MS);
            hp_recorder_turn(&recorder, now_ns(), true);
            hp_recorder_drain(&recorder);
        }
        assert_ok(hp_recorder_close(&recorder, &err));
        assert_true(is_slow ? count_samples() >= 5 : count_samples() == 0);
    }
}

TEST(a_slew_between_two_drains_is_spread_over_their_notes)
{
    static const struct hp_priv_recorder slewed = {
        .offsets = {{10 * MS, -1000}, {20 * MS, -801000}}};
    assert_int_equal(hp_priv_perf_time_ns(&slewed, 9 * MS), 9 * MS - 1000);
    assert_int_equal(hp_priv_perf_time_ns(&slewed, 15 * MS), 15 * MS - 401000);
    assert_int_equal(hp_priv_perf_time_ns(&slewed, 21 * MS), 21 * MS - 801000);
}

static void mark_in_child(void)
{
    struct hp_request request;
    hp_request_begin(&request, 1);
    hp_request_mark(&request, 0, 1);
    assert_int_equal(request.threads[0], HP_THREAD_UNRECORDED);
}

TEST(a_forked_child_is_not_taken_for_the_recorded_thread)
{
    start();
    assert_int_equal(run_in_child(mark_in_child), 0);
    assert_ok(hp_recorder_close(&recorder, &err));
}

static void record_as_nobody(void)
{
    assert_int_equal(setuid(65534), 0);
    prctl(PR_SET_DUMPABLE, 1);
    assert_true(open_recorder(false) < 0 && err.cause == HP_CAUSE_PRIVILEGE);
    assert_contains(err.fix, "root");
    assert_ok(open_recorder(true));
    assert_false(recorder.recorded & HP_RECORDED_KERNEL);
    /* Debian's own kernels refuse an ordinary user even that. */
    if (recorder.recorded)
        check_sleep_and_faults();
}

TEST(an_ordinary_user_gets_less_only_by_allowing_it)
{
    start();
    assert_ok(hp_recorder_close(&recorder, &err));
    assert_true(!chmod(test_folder(), 0777) && !chmod(path, 0666));
    assert_int_equal(run_in_child(record_as_nobody), 0);
}
