/* Files that earlier versions wrote. Add a golden file for a new version; never change one. */
#include "test.h"

#include <hotpath/broadcast.h>
#include <hotpath/hist.h>
#include <hotpath/latest.h>
#include <hotpath/msgring.h>
#include <hotpath/ring.h>
#include <hotpath/trace.h>

static uint64_t golden[1024];

static size_t read_golden(const char *name)
{
    FILE *file = fopen(text_of("%s/%s", GOLDEN_DIR, name), "re");
    assert_non_null(file);
    size_t size_bytes = fread(golden, 1, sizeof golden, file);
    fclose(file);
    return size_bytes;
}

/* Eight slots of 8 bytes: 0 to 7 pushed, one push refused, 0 to 4 popped, 8 to 10 pushed. */
TEST(a_version_1_ring_opens_and_goes_on)
{
    struct hp_ring consumer, producer;
    struct hp_ring_stats stats;
    const char *path = write_file("ring", golden, read_golden("ring.v1"));
    assert_ok(hp_ring_open(&consumer, path, HP_END_CONSUMER, 8, 8, NULL, &err));
    hp_ring_read_stats(&consumer, &stats);
    assert_int_equal(stats.depth, 6);
    assert_int_equal(stats.full_count, 1);
    assert_int_equal(stats.producer, HP_END_CLOSED);

    assert_ok(hp_ring_open(&producer, path, HP_END_PRODUCER, 0, 0, NULL, &err));
    assert_true(hp_ring_push(&producer.producer, &(uint64_t){11}, 8));
    for (uint64_t wanted = 5, value = 0; wanted <= 11; wanted++) {
        assert_true(hp_ring_pop(&consumer.consumer, &value, sizeof value));
        assert_int_equal(value, wanted);
    }
    hp_ring_close(&producer);
    hp_ring_close(&consumer);
}

/* 512 bytes, messages of up to 200: two are gone; 200 'x' pass the end, then "" and "last". */
TEST(a_version_1_message_ring_opens_whole)
{
    struct hp_msgring ring;
    char crosses[200];
    const char *wanted[] = {memset(crosses, 'x', sizeof crosses), "", "last"};
    const size_t sizes[] = {200, 0, 4};
    size_t size_bytes;
    const char *path = write_file("ring", golden, read_golden("msgring.v1"));
    assert_ok(hp_msgring_open(&ring, path, HP_END_CONSUMER, 200, 512, NULL, &err));
    for (size_t i = 0; i < 3; i++) {
        const void *message = hp_msgring_peek(&ring.consumer, &size_bytes);
        assert_non_null(message);
        assert_int_equal(size_bytes, sizes[i]);
        assert_memory_equal(message, wanted[i], size_bytes);
        hp_msgring_release(&ring.consumer);
    }
    assert_null(hp_msgring_peek(&ring.consumer, &size_bytes));
    hp_msgring_close(&ring);
}

/* One digit up to 1,000: the values 3 to 102, and 5,000. */
TEST(a_version_1_histogram_is_viewed_and_a_bad_one_is_refused)
{
    struct hp_hist view;
    struct hp_hist_summary summary;
    size_t size_bytes = read_golden("hist.v1");
    assert_ok(hp_hist_view(&view, golden, size_bytes, &err));
    assert_true(hp_hist_summarize(&view, &summary));
    assert_int_equal(summary.count, 101);
    assert_int_equal(summary.overflow, 1);
    assert_int_equal(summary.min, 3);
    assert_int_equal(summary.p50, 53);
    assert_int_equal(summary.max, 5000);

    assert_error(hp_hist_view(&view, golden, size_bytes - 1, &err), -EPROTO, HP_CAUSE_FORMAT,
                 "cut");
    assert_error(hp_hist_view(&view, golden + 1, size_bytes, &err), -EPROTO, HP_CAUSE_FORMAT,
                 "begin");
    golden[2] = UINT64_MAX;
    assert_error(hp_hist_view(&view, golden, size_bytes, &err), -EPROTO, HP_CAUSE_FORMAT,
                 "damaged");
    golden[1]++;
    assert_error(hp_hist_view(&view, golden, size_bytes, &err), -EPROTO, HP_CAUSE_FORMAT, "newer");
}

/* Instance 7. Generation 1 had ids 1 and 2, and dropped a third; generation 2 had 1 and 2 again. */
TEST(a_version_1_trace_opens_whole)
{
    struct hp_trace_reader reader;
    struct hp_trace_record record;
    assert_ok(hp_trace_reader_open(&reader, GOLDEN_DIR "/trace.v1", &err));
    assert_int_equal(reader.marks.count, 3);
    assert_string_equal(reader.marks.names[2], "work");
    for (uint64_t i = 0; i < 4; i++) {
        uint64_t due_ns = 1000 * (i / 2 + 1);
        const uint64_t marks_ns[HP_TRACE_MAX_MARKS] = {due_ns, i % 2 ? 0 : due_ns + 10,
                                                       due_ns + 100 * (i % 2 + 1)};
        assert_int_equal(hp_trace_reader_next(&reader, &record, &err), 1);
        assert_true(record.instance == 7 && record.generation == i / 2 + 1 &&
                    record.id == i % 2 + 1);
        assert_true(record.outcome == i && record.dropped == (i < 2) &&
                    record.foreign == (i % 2 ? 5 : 7));
        assert_int_equal(record.wall_offset_ns, 1700000000000000000);
        assert_memory_equal(record.marks_ns, marks_ns, sizeof marks_ns);
    }
    assert_int_equal(hp_trace_reader_next(&reader, &record, &err), 0);
    hp_trace_reader_close(&reader);
}

/* Four slots of 8 bytes. The writer died within position 6, having written 0 to 5. */
TEST(a_version_1_broadcast_opens_and_goes_on)
{
    struct hp_broadcast broadcast;
    struct hp_broadcast_reader reader;
    const char *path = write_file("broadcast", golden, read_golden("broadcast.v1"));
    assert_ok(hp_broadcast_open(&broadcast, path, HP_END_PRODUCER, 8, 4, NULL, &err));
    assert_int_equal(hp_broadcast_join(&reader, &broadcast, HP_JOIN_OLDEST), 3);
    assert_true(hp_broadcast_write(&broadcast.writer, &(uint64_t){6}, 8));
    for (uint64_t wanted = 3, value = 0, lost = 0; wanted <= 6; wanted++)
        assert_true(hp_broadcast_read(&reader, &value, 8, &lost) && value == wanted && !lost);
    hp_broadcast_close(&broadcast);
}

/* Three slots of 8 bytes. The writer died within its second write of the last. */
TEST(version_1_latest_values_open_whole)
{
    const uint64_t values[] = {0, 11, 20}, versions[] = {0, 2, 1};
    struct hp_latest latest;
    const char *path = write_file("latest", golden, read_golden("latest.v1"));
    assert_ok(hp_latest_open(&latest, path, HP_END_CONSUMER, 8, 3, NULL, &err));
    assert_int_equal(hp_latest_writer_state(&latest), HP_END_DEAD);
    for (uint64_t index = 0, value = 1; index < 3; index++) {
        assert_int_equal(hp_latest_read(&latest, index, &value, 8), versions[index]);
        assert_int_equal(value, values[index]);
    }
    hp_latest_close(&latest);
}

/* One request, which passed from thread 41 to thread 42. */
TEST(a_version_2_trace_opens_whole)
{
    static const uint64_t marks_ns[HP_TRACE_MAX_MARKS] = {100000, 900000, 901000};
    static const uint32_t threads[HP_TRACE_MAX_MARKS] = {41, 41, 42};
    struct hp_trace_reader reader;
    struct hp_trace_record record;
    assert_ok(hp_trace_reader_open(&reader, GOLDEN_DIR "/trace.v2", &err));
    assert_int_equal(hp_trace_reader_next(&reader, &record, &err), 1);
    assert_true(record.instance == 7 && record.generation == 1 && record.id == 9);
    assert_memory_equal(record.marks_ns, marks_ns, sizeof marks_ns);
    assert_memory_equal(record.threads, threads, sizeof threads);
    assert_true(!hp_trace_reader_next(&reader, &record, &err) && !reader.cut);
    hp_trace_reader_close(&reader);
}

TEST(a_version_1_trace_is_continued_with_threads)
{
    static struct hp_clock clock;
    static struct hp_trace trace;
    struct hp_trace_reader old, now;
    struct hp_trace_record wanted, record;
    struct hp_request request;
    const char *path = write_file("a.trace", golden, read_golden("trace.v1"));
    assert_ok(hp_trace_reader_open(&old, GOLDEN_DIR "/trace.v1", &err));
    const char *const names[] = {old.marks.names[0], old.marks.names[1], old.marks.names[2], NULL};
    assert_ok(hp_clock_init(&clock, &(struct hp_clock_opts){.use_system = true}, &err));
    assert_ok(
        hp_trace_init(&trace, test_arena(hp_trace_footprint(NULL)), &clock, names, NULL, &err));
    assert_ok(hp_trace_save(&trace, path, &err));
    hp_request_begin(&request, 5);
    hp_request_mark_ns(&request, 2, 1);
    hp_trace_end(&trace, &request, HP_OUTCOME_COMPLETED);
    assert_ok(hp_trace_close(&trace, &err));

    assert_ok(hp_trace_reader_open(&now, path, &err));
    while (hp_trace_reader_next(&old, &wanted, &err) > 0) {
        assert_int_equal(hp_trace_reader_next(&now, &record, &err), 1);
        assert_true(record.id == wanted.id && record.dropped == wanted.dropped &&
                    !record.threads[2]);
        assert_memory_equal(record.marks_ns, wanted.marks_ns, sizeof record.marks_ns);
    }
    assert_int_equal(hp_trace_reader_next(&now, &record, &err), 1);
    assert_true(record.id == 5 && record.threads[2] == HP_THREAD_UNRECORDED);
    hp_trace_reader_close(&old);
    hp_trace_reader_close(&now);
}
