#include "test.h"

#include "os/os.h"
#include "runtime/counters/layout.h"

#include <hotpath/counters.h>

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static struct hp_counters counters;
static struct hp_counters_view view;
static struct hp_counter_reading reading;
static const struct hp_hist_opts tiny = {.highest = 1000, .digits = 1};
static const struct hp_counters_opts as_file = {.file_mode = 0644};
static char own_name[32], own_path[64], found_path[64];
static int found_count;

static void tidy(void *unused)
{
    (void)unused;
    hp_counters_view_close(&view);
    hp_counters_destroy(&counters);
    unlink(own_path);
}

static void begin(void)
{
    snprintf(own_name, sizeof own_name, "test-%d", getpid());
    snprintf(own_path, sizeof own_path, "/dev/shm/hotpath.%s", own_name);
    at_test_end(tidy, NULL);
}

static void note_own(const char *path, void *unused)
{
    struct hp_counters_view any;
    (void)unused;
    if (!hp_counters_view_open(&any, path, NULL) && !strcmp(any.name, own_name)) {
        snprintf(found_path, sizeof found_path, "%s", path);
        found_count++;
    }
    hp_counters_view_close(&any);
}

static int times_found(void)
{
    found_count = 0;
    hp_counters_find(note_own, NULL);
    return found_count;
}

static void open_view(const char *path)
{
    hp_counters_view_close(&view);
    reading = (struct hp_counter_reading){0};
    assert_ok(hp_counters_view_open(&view, path, &err));
}

static void publish(const struct hp_counters_opts *opts)
{
    begin();
    assert_ok(hp_counters_create(&counters, own_name, opts, &err));
    assert_int_equal(times_found(), 1);
    open_view(found_path);
}

static struct hp_counter *add(const char *name, enum hp_counter_kind kind)
{
    struct hp_counter *counter;
    assert_ok(hp_counters_add(&counters, name, kind, &counter, &err));
    return counter;
}

static void expect(const char *name, enum hp_counter_kind kind, uint64_t value)
{
    assert_int_equal(hp_counters_view_next(&view, &reading, &err), 1);
    assert_string_equal(reading.name, name);
    assert_int_equal(reading.kind, kind);
    assert_int_equal(reading.value, value);
}

/* The golden file holds the same. */
static void add_one_of_each(void)
{
    struct hp_hist hist;
    struct hp_pool pool;
    struct hp_counter *ticks = add("ticks", HP_COUNTER_EVENTS);
    hp_counter_add(ticks, 40);
    hp_counter_add(ticks, 2);
    hp_counter_set(add("gaps", HP_COUNTER_ERRORS), 3);
    hp_counter_set(add("position", HP_COUNTER_GAUGE), (uint64_t)-5);
    assert_ok(hp_counters_add_hist(&counters, "wait_ns", &hist, &tiny, &err));
    for (uint64_t value = 3; value <= 102; value++)
        hp_hist_record(&hist, value);
    hp_counter_set_ring(add("queue", HP_COUNTER_RING), 6, 8, 1);
    assert_ok(hp_pool_init(&pool, test_arena(4096), 8, 10, NULL, &err));
    assert_non_null(hp_pool_get(&pool));
    hp_pool_put(&pool, hp_pool_get(&pool));
    hp_counter_set_pool(add("orders", HP_COUNTER_POOL), &pool);
    hp_counter_set_port(add("link", HP_COUNTER_PORT),
                        &(struct hp_port){.received = 9, .sends = {4, 3, 2, 1}}, NULL);
}

static void expect_one_of_each(void)
{
    struct hp_hist_summary summary;
    expect("ticks", HP_COUNTER_EVENTS, 42);
    expect("gaps", HP_COUNTER_ERRORS, 3);
    expect("position", HP_COUNTER_GAUGE, (uint64_t)-5);
    expect("wait_ns", HP_COUNTER_HIST, 0);
    assert_true(hp_hist_summarize(&reading.hist, &summary));
    assert_true(summary.count == 100 && summary.min == 3 && summary.max == 102);
    expect("queue", HP_COUNTER_RING, 6);
    assert_true(reading.capacity == 8 && reading.full_count == 1 && !reading.high_water);
    expect("orders", HP_COUNTER_POOL, 1);
    assert_true(reading.capacity == 10 && reading.high_water == 2 && !reading.full_count);
    expect("link", HP_COUNTER_PORT, 0);
    assert_true(reading.port.received == 9 && reading.port.sent == 7);
    assert_true(reading.port.send_full == 2 && reading.port.send_failed == 1);
    assert_int_equal(reading.port.rx_dropped, HP_COUNT_UNKNOWN);
    assert_int_equal(hp_counters_view_next(&view, &reading, &err), 0);
}

TEST(a_reader_sees_each_kind_even_when_added_after_it_opened)
{
    publish(NULL);
    assert_int_equal(view.pid, getpid());
    assert_true(counters.memory.locked);
    assert_int_equal(hp_counters_view_next(&view, &reading, &err), 0);
    add_one_of_each();
    expect_one_of_each();
}

TEST(a_ports_other_counts_outlast_the_hot_updates)
{
    publish(NULL);
    struct hp_counter *link = add("link", HP_COUNTER_PORT);
    struct hp_port port = {.received = 8};
    hp_counter_set_port(link, &port, &(struct hp_port_counters){.rx_dropped = 5, .rx_other = 6});
    hp_counter_set_port(link, &port, NULL);
    expect("link", HP_COUNTER_PORT, 0);
    assert_true(reading.port.received == 8 && reading.port.rx_dropped == 5 &&
                reading.port.rx_other == 6);
}

TEST(the_last_values_outlast_the_writer_and_nothing_else_does)
{
    for (int is_file = 0; is_file < 2; is_file++) {
        publish(is_file ? &as_file : NULL);
        add_one_of_each();
        assert_int_equal(times_found(), 1); /* and not again for the view's descriptor */
        assert_int_equal(!access(own_path, F_OK), is_file);
        assert_int_equal(hp_counters_view_writer(&view), HP_END_ALIVE);
        hp_counters_destroy(&counters);
        assert_int_equal(hp_counters_view_writer(&view), HP_END_CLOSED);
        assert_int_equal(times_found(), 0);
        expect_one_of_each();
    }
}

static pid_t start_writer(const struct hp_counters_opts *opts)
{
    int ready[2];
    struct hp_counter *counter;
    assert_int_equal(pipe(ready), 0);
    pid_t child = fork();
    if (!child) {
        if (hp_counters_create(&counters, own_name, opts, NULL) ||
            hp_counters_add(&counters, "ticks", HP_COUNTER_EVENTS, &counter, NULL))
            _exit(1);
        hp_counter_set(counter, 7);
        close(ready[1]);
        sleep(20);
        _exit(0);
    }
    close(ready[1]);
    assert_int_equal(read(ready[0], &(char){0}, 1), 0);
    close(ready[0]);
    return child;
}

TEST(a_killed_writer_is_dead_and_its_successor_is_another_run)
{
    for (int is_file = 0; is_file < 2; is_file++) {
        const struct hp_counters_opts *opts = is_file ? &as_file : NULL;
        begin();
        pid_t child = start_writer(opts);
        assert_int_equal(times_found(), 1);
        open_view(found_path);
        assert_int_equal(view.pid, child);
        assert_int_equal(hp_counters_view_writer(&view), HP_END_ALIVE);
        if (is_file)
            assert_error(hp_counters_create(&counters, own_name, opts, &err), -EBUSY, HP_CAUSE_BUSY,
                         "live writer");
        assert_true(!kill(child, SIGKILL) && waitpid(child, NULL, 0) == child);
        assert_int_equal(times_found(), is_file);

        assert_ok(hp_counters_create(&counters, own_name, opts, &err));
        assert_int_equal(hp_counters_view_writer(&view), HP_END_DEAD);
        expect("ticks", HP_COUNTER_EVENTS, 7);
        uint64_t first_ns = view.started_ns;
        assert_int_equal(times_found(), 1);
        open_view(found_path);
        assert_true(view.started_ns != first_ns && view.pid == getpid());
        hp_counters_destroy(&counters);
    }
}

static void destroy_in_child(void)
{
    hp_counters_destroy(&counters);
}

TEST(a_forked_child_cannot_close_its_parents)
{
    publish(&as_file);
    assert_int_equal(run_in_child(destroy_in_child), 0);
    assert_int_equal(hp_counters_view_writer(&view), HP_END_ALIVE);
    assert_int_equal(access(own_path, F_OK), 0);
}

TEST(a_foreign_file_under_the_name_is_left_alone)
{
    begin();
    assert_int_equal(close(creat(own_path, 0600)), 0);
    assert_error(hp_counters_create(&counters, own_name, &as_file, &err), -EPROTO, HP_CAUSE_FORMAT,
                 "not a counters file");
    assert_int_equal(access(own_path, F_OK), 0);
}

TEST(bad_names_and_sizes_are_refused_and_change_nothing)
{
    struct hp_counter *counter;
    struct hp_hist hist;
    const char *too_long = text_of("%0*d", HP_COUNTERS_NAME_BYTES, 0);
    assert_invalid(hp_counters_create(&counters, "../x", NULL, &err), "not \"../x\"");
    assert_invalid(hp_counters_create(&counters, NULL, NULL, &err), "1 to 55");
    assert_invalid(
        hp_counters_create(&counters, "x", &(struct hp_counters_opts){.max_count = 4097}, &err),
        "at most 4096");
    assert_invalid(hp_counters_create(&counters, "x",
                                      &(struct hp_counters_opts){.hist_bytes = SIZE_MAX}, &err),
                   "256 MiB");

    publish(&(struct hp_counters_opts){.max_count = 2});
    assert_invalid(hp_counters_add(&counters, too_long, HP_COUNTER_EVENTS, &counter, &err),
                   "1 to 55");
    assert_invalid(hp_counters_add(&counters, "x", HP_COUNTER_HIST, &counter, &err), "kind");
    assert_invalid(
        hp_counters_add_hist(&counters, "x", &hist, &(struct hp_hist_opts){.digits = 6}, &err),
        "digits");
    assert_error(hp_counters_add_hist(&counters, "x", &hist, NULL, &err), -ENOSPC,
                 HP_CAUSE_NO_SPACE, "cannot add x");
    add(too_long + 1, HP_COUNTER_EVENTS);
    assert_error(hp_counters_add(&counters, too_long + 1, HP_COUNTER_GAUGE, &counter, &err),
                 -EEXIST, HP_CAUSE_ARGUMENT, "already");
    add("x", HP_COUNTER_GAUGE);
    assert_error(hp_counters_add(&counters, "y", HP_COUNTER_GAUGE, &counter, &err), -ENOSPC,
                 HP_CAUSE_NO_SPACE, "all 2");
    expect(too_long + 1, HP_COUNTER_EVENTS, 0);
    expect("x", HP_COUNTER_GAUGE, 0);
    assert_int_equal(hp_counters_view_next(&view, &reading, &err), 0);
}

TEST(all_that_the_options_promise_fits)
{
    struct hp_hist hist;
    publish(&(struct hp_counters_opts){.max_count = HP_COUNTERS_MAX_COUNT,
                                       .hist_bytes = 2 * hp_hist_footprint(NULL)});
    assert_ok(hp_counters_add_hist(&counters, "first", &hist, NULL, &err));
    for (int i = 2; i < HP_COUNTERS_MAX_COUNT; i++) {
        char name[16];
        snprintf(name, sizeof name, "port%d", i);
        add(name, HP_COUNTER_PORT);
    }
    assert_ok(hp_counters_add_hist(&counters, "last", &hist, NULL, &err));
    assert_true(counters.memory.used_bytes <= counters.memory.size_bytes);
}

static uint64_t locked_kib(void)
{
    uint64_t kib = 0;
    assert_int_equal(hp_priv_read_field("/proc/self/status", "VmLck", 10, &kib), 0);
    return kib;
}

TEST(with_unlocked_histograms_only_the_pages_of_counters_are_locked)
{
    struct hp_hist hist;
    uint64_t before_kib = locked_kib(), page_kib = hp_priv_page_bytes() / 1024;
    publish(
        &(struct hp_counters_opts){.hist_bytes = hp_hist_footprint(NULL), .unlocked_hists = true});
    assert_ok(hp_counters_add_hist(&counters, "wait_ns", &hist, NULL, &err));
    add("behind", HP_COUNTER_EVENTS);
    assert_true(counters.memory.locked);
    assert_int_equal(locked_kib() - before_kib, 2 * page_kib);
}

static union {
    struct counters_header header;
    struct counters_record records[64]; /* the first is at 2 */
    unsigned char bytes[4096];
} golden;

static void read_golden(void)
{
    FILE *file = fopen(GOLDEN_DIR "/counters.v1", "re");
    assert_non_null(file);
    assert_int_equal(fread(&golden, 1, sizeof golden, file), sizeof golden);
    fclose(file);
}

static int read_all(size_t size_bytes)
{
    hp_counters_view_close(&view);
    reading = (struct hp_counter_reading){0};
    int rc = hp_counters_view_open(&view, write_file("copy", &golden, size_bytes), &err);
    read_golden();
    if (!rc)
        while ((rc = hp_counters_view_next(&view, &reading, &err)) > 0) {
        }
    return rc;
}

TEST(a_version_1_file_reads_as_it_was_written)
{
    begin();
    open_view(GOLDEN_DIR "/counters.v1");
    assert_string_equal(view.name, "golden");
    assert_int_equal(hp_counters_view_writer(&view), HP_END_DEAD);
    expect_one_of_each();
}

#define assert_refused(size_bytes, words)                                                          \
    assert_error(read_all(size_bytes), -EPROTO, HP_CAUSE_FORMAT, words)

TEST(cut_foreign_damaged_and_newer_files_are_told_apart)
{
    begin();
    read_golden();
    assert_refused(0, "not a counters file");
    assert_refused(20, "cut short");
    assert_refused(sizeof golden - 1, "cut short");
    golden.header.magic[2] = 'X';
    assert_refused(sizeof golden, "not a counters file");
    golden.header.version++;
    assert_refused(sizeof golden, "newer version");
    golden.header.name[0] = '\033';
    assert_refused(sizeof golden, "header is damaged");
    golden.header.used_bytes = 2 * sizeof golden;
    assert_refused(sizeof golden, "header is damaged");
    golden.records[2].value_bytes = sizeof golden;
    assert_refused(sizeof golden, "record is damaged");
    golden.records[2].kind = HP_COUNTER_PORT;
    assert_refused(sizeof golden, "record is damaged");

    const char *fifo = text_of("%s/fifo", test_folder());
    assert_int_equal(mkfifo(fifo, 0600), 0);
    hp_counters_view_close(&view);
    assert_error(hp_counters_view_open(&view, fifo, &err), -EPROTO, HP_CAUSE_FORMAT,
                 "not a counters file");
}

TEST(a_kind_from_a_later_release_is_passed_over)
{
    begin();
    read_golden();
    golden.records[2].kind = 99;
    open_view(write_file("copy", &golden, sizeof golden));
    expect("gaps", HP_COUNTER_ERRORS, 3);
}

TEST(a_file_that_is_cut_under_its_reader_is_an_error_and_no_signal)
{
    begin();
    read_golden();
    const char *path = write_file("copy", &golden, sizeof golden);
    open_view(path);
    assert_int_equal(truncate(path, 0), 0);
    assert_int_equal(hp_counters_view_writer(&view), HP_END_DEAD);
    assert_error(hp_counters_view_next(&view, &reading, &err), -EPROTO, HP_CAUSE_FORMAT,
                 "cut short");
}

TEST(the_memory_cannot_be_cut_under_its_writer)
{
    publish(NULL);
    assert_int_equal(truncate(found_path, 0), -1);
    assert_int_equal(errno, EPERM);
}

TEST(any_damage_gives_values_or_a_refusal)
{
    int refusals = 0;
    begin();
    read_golden();
    for (int round = 0; round < 2000; round++) {
        size_t used_bytes = golden.header.used_bytes;
        for (int i = 0; i < 4; i++)
            golden.bytes[random_under(used_bytes)] = (unsigned char)random_u64();
        int rc = read_all(sizeof golden);
        assert_true(!rc || rc == -EPROTO);
        refusals += rc != 0;
    }
    assert_in_range(refusals, 100, 1900);
}

#define STEPS 200000
#define BOTH_HALVES ((UINT64_C(1) << 32) + 1)

static void *count_up(void *counter)
{
    for (int i = 0; i < STEPS; i++)
        hp_counter_add(counter, BOTH_HALVES);
    return NULL;
}

TEST(a_reader_sees_whole_and_rising_values_of_another_thread)
{
    pthread_t thread;
    publish(NULL);
    assert_int_equal(pthread_create(&thread, NULL, count_up, add("ticks", HP_COUNTER_EVENTS)), 0);
    for (uint64_t last = 0; last < STEPS * BOTH_HALVES; last = reading.value) {
        reading.cursor = 0;
        assert_int_equal(hp_counters_view_next(&view, &reading, &err), 1);
        assert_true(reading.value >= last && reading.value % BOTH_HALVES == 0);
    }
    pthread_join(thread, NULL);
}
