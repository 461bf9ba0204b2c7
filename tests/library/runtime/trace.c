#include "test.h"

#include <hotpath/trace.h>

#include <pthread.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *const names[] = {"due", "queue", "work", NULL};
static struct hp_clock the_clock;
static struct hp_trace trace;
static struct hp_trace_record record;

static void start(const char *const *marks, struct hp_trace_opts opts)
{
    assert_ok(hp_clock_init(
        &the_clock, &(struct hp_clock_opts){.calibration_ns = 1000000, .allow_system = true},
        &err));
    assert_ok(hp_trace_init(&trace, test_arena(hp_trace_footprint(&opts)), &the_clock, marks, &opts,
                            &err));
}

static void add(uint64_t id, enum hp_outcome outcome)
{
    struct hp_request request;
    hp_request_begin(&request, id);
    for (unsigned mark = 0; mark < 3; mark++)
        hp_request_mark_ns(&request, mark, 1000 + mark * id);
    hp_trace_end(&trace, &request, outcome);
}

/* Returns the ids, as digits. */
static uint64_t read_ids(const char *path, bool *cut)
{
    struct hp_trace_reader reader;
    uint64_t ids = 0;
    int rc;
    assert_ok(hp_trace_reader_open(&reader, path, &err));
    while ((rc = hp_trace_reader_next(&reader, &record, &err)) > 0)
        ids = ids * 10 + record.id;
    assert_int_equal(rc, 0);
    *cut = reader.cut;
    hp_trace_reader_close(&reader);
    return ids;
}

TEST(ticks_and_foreign_stamps_come_out_on_one_clock_with_the_identity)
{
    struct hp_request request;
    start(names, (struct hp_trace_opts){.instance = 7});
    uint64_t ticks = hp_clock_ticks(&the_clock);
    hp_request_begin(&request, UINT64_MAX);
    hp_request_mark_ns(&request, 0, hp_clock_at_ns(&the_clock, ticks) - 500);
    hp_request_mark(&request, 2, ticks);
    hp_request_mark(&request, 8, ticks);
    hp_request_mark_ns(&request, 5, 1);
    hp_trace_end(&trace, &request, HP_OUTCOME_TIMED_OUT);

    uint64_t ns = 0;
    assert_true(hp_trace_read(&trace, &record));
    assert_true(record.instance == 7 && record.id == UINT64_MAX && record.foreign == 1);
    assert_in_range(hp_clock_wall_ns(&the_clock) - record.generation, 0, 60000000000);
    assert_int_equal(record.outcome, HP_OUTCOME_TIMED_OUT);
    assert_false(hp_trace_stage_ns(&record, 1, &ns));
    assert_true(hp_trace_stage_ns(&record, 2, &ns) && ns == 500);
    assert_true(hp_trace_total_ns(&record, &ns) && ns == 500);
    assert_false(hp_trace_read(&trace, &record));
}

TEST(a_stage_without_two_stamps_in_order_is_absent)
{
    uint64_t ns = 0;
    record = (struct hp_trace_record){.marks_ns = {0, 100, 90, 120, 120}};
    for (unsigned mark = 0; mark < 10; mark++)
        assert_int_equal(hp_trace_stage_ns(&record, mark, &ns), mark == 3 || mark == 4);
    assert_true(hp_trace_total_ns(&record, &ns) && ns == 20);
    assert_false(hp_trace_total_ns(&(struct hp_trace_record){.marks_ns = {0, 5}}, &ns));
}

static void *add_many(void *unused)
{
    for (uint64_t id = 1; id <= 200000; id++)
        add(id, HP_OUTCOME_COMPLETED);
    return unused;
}

TEST(between_threads_every_request_is_read_whole_or_counted_as_dropped)
{
    pthread_t thread;
    uint64_t count = 0, last_id = 0;
    start(names, (struct hp_trace_opts){.capacity = 8});
    assert_int_equal(pthread_create(&thread, NULL, add_many, NULL), 0);
    while (count + hp_trace_dropped(&trace) < 200000) {
        if (!hp_trace_read(&trace, &record))
            continue;
        assert_true(record.id > last_id && record.marks_ns[2] == 1000 + 2 * record.id);
        last_id = record.id;
        count++;
    }
    pthread_join(thread, NULL);
    assert_int_equal(count + hp_trace_dropped(&trace), 200000);
}

TEST(a_file_cut_anywhere_opens_to_its_last_whole_record_and_a_restart_goes_on_from_there)
{
    const char *path = text_of("%s/a.trace", test_folder());
    bool cut;
    start(names, (struct hp_trace_opts){.generation = 1});
    assert_ok(hp_trace_save(&trace, path, &err));
    for (uint64_t id = 1; id <= 3; id++)
        add(id, HP_OUTCOME_COMPLETED);
    hp_trace_drain(&trace);
    assert_int_equal(read_ids(path, &cut), 123);
    assert_ok(hp_trace_close(&trace, &err));
    for (int size_bytes = 272 + 3 * 76; size_bytes > 272 + 76; size_bytes--) {
        assert_int_equal(truncate(path, size_bytes), 0);
        assert_int_equal(read_ids(path, &cut),
                         ((uint64_t[]){0, 1, 12, 123}[(size_bytes - 272) / 76]));
        assert_int_equal(cut, (size_bytes - 272) % 76 != 0);
    }

    start(names, (struct hp_trace_opts){.generation = 2});
    assert_ok(hp_trace_save(&trace, path, &err));
    add(1, HP_OUTCOME_ERROR);
    assert_ok(hp_trace_close(&trace, &err));
    assert_int_equal(read_ids(path, &cut), 11);
    assert_true(!cut && record.generation == 2 && record.outcome == HP_OUTCOME_ERROR);
}

TEST(a_file_that_is_not_this_trace_is_left_alone)
{
    static struct hp_trace first;
    struct hp_trace_reader reader;
    struct stat status;
    const char *path = text_of("%s/a.trace", test_folder());
    start(names, (struct hp_trace_opts){0});
    assert_ok(hp_trace_save(&trace, path, &err));
    first = trace;
    start(names + 1, (struct hp_trace_opts){0});
    assert_error(hp_trace_save(&trace, path, &err), -EBUSY, HP_CAUSE_BUSY, "already being written");
    assert_ok(hp_trace_close(&first, &err));
    assert_error(hp_trace_save(&trace, path, &err), -EEXIST, HP_CAUSE_ARGUMENT, "other marks");
    path = write_text("notes", "my notes");
    assert_error(hp_trace_save(&trace, path, &err), -EPROTO, HP_CAUSE_FORMAT, "another kind");
    assert_true(!stat(path, &status) && status.st_size == 8);
    assert_error(hp_trace_save(&trace, "/dev/full", &err), -ENOSPC, HP_CAUSE_NO_SPACE, "/dev/full");

    assert_error(hp_trace_reader_open(&reader, write_text("empty", ""), &err), -EPROTO,
                 HP_CAUSE_FORMAT, "empty");
    assert_error(hp_trace_reader_open(&reader, write_file("new", "HPTRACE\0\3\0\0", 12), &err),
                 -EPROTO, HP_CAUSE_FORMAT, "newer");
    assert_error(hp_trace_reader_open(&reader, write_file("cut", "HPTRACE\0\1\0\0", 12), &err),
                 -EPROTO, HP_CAUSE_FORMAT, "cut");
    assert_error(hp_trace_reader_open(
                     &reader, write_file("bad", (char[272]){"HPTRACE\0\1\0\0\0\x09"}, 272), &err),
                 -EPROTO, HP_CAUSE_FORMAT, "marks are damaged");
    assert_ok(hp_trace_reader_open(
        &reader, write_file("zeroes", (char[320]){"HPTRACE\0\1\0\0\0\1"}, 320), &err));
    assert_true(!hp_trace_reader_next(&reader, &record, &err) && reader.cut);
    hp_trace_reader_close(&reader);
    assert_ok(hp_trace_reader_open(
        &reader,
        write_file("hole",
                   (char[368]){'H', 'P', 'T', 'R', 'A', 'C', 'E', 0, 1, 0, 0, 0, 1, [320] = 1},
                   368),
        &err));
    assert_error(hp_trace_reader_next(&reader, &record, &err), -EPROTO, HP_CAUSE_FORMAT,
                 "record 1");
    assert_int_equal(hp_trace_reader_next(&reader, &record, &err), 1);
    hp_trace_reader_close(&reader);
}

TEST(bad_marks_are_refused)
{
    struct hp_arena *arena = test_arena(hp_trace_footprint(NULL));
    const char *const nine[] = {"a", "b", "c", "d", "e", "f", "g", "h", "i", NULL};
    assert_invalid(hp_trace_init(&trace, arena, &the_clock, nine, NULL, &err), "1 to 8");
    assert_invalid(hp_trace_init(&trace, arena, &the_clock, nine + 9, NULL, &err), "1 to 8");
    assert_invalid(
        hp_trace_init(&trace, arena, &the_clock, (const char *[]){"a", "a", NULL}, NULL, &err),
        "two marks");
    assert_invalid(hp_trace_init(&trace, arena, &the_clock,
                                 (const char *[]){text_of("%32d", 1), NULL}, NULL, &err),
                   "1 to 31");
    assert_int_equal(arena->used_bytes, 0);
    start(nine + 1, (struct hp_trace_opts){0});
}
