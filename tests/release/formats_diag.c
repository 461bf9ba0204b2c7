/* As formats.c, for hotpath::diag. Add a golden file for a new version; never change one. */
#include "test.h"

#include <hotpath/hlog.h>
#include <hotpath/recorder.h>

/* One event of each kind, a microsecond apart. */
TEST(version_1_events_open_whole)
{
    static const enum hp_event_kind kinds[] = {
        HP_EVENT_PREEMPTED,  HP_EVENT_BLOCKED,   HP_EVENT_THROTTLED,
        HP_EVENT_PAGE_FAULT, HP_EVENT_INTERRUPT, HP_EVENT_STALL,
        HP_EVENT_BUSY,       HP_EVENT_LOST,      HP_EVENT_PROGRESS};
    struct hp_recorder_reader reader;
    struct hp_event event;
    assert_ok(hp_recorder_reader_open(&reader, GOLDEN_DIR "/events.v1", &err));
    assert_true(reader.recorded == (HP_RECORDED_THREAD | HP_RECORDED_KERNEL) &&
                reader.long_ns == 10000);
    for (uint64_t i = 0; i < 9; i++) {
        assert_int_equal(hp_recorder_reader_next(&reader, &event, &err), 1);
        assert_true(event.kind == kinds[i] && event.detail == i &&
                    event.wall_offset_ns == 1700000000000000000);
        assert_true(event.start_ns == 1000 * (i + 1) && event.end_ns == event.start_ns + 500);
        assert_string_equal(event.name, i ? "" : "rival");
    }
    assert_int_equal(hp_recorder_reader_next(&reader, &event, &err), 0);
    hp_recorder_reader_close(&reader);
}

/* Between the first two lie a stack, an object and a sample, which tests/tool reads. */
TEST(version_2_events_open_whole)
{
    static const struct hp_event wanted[] = {
        {110000, 890000, 0, HP_EVENT_BLOCKED, .thread = 41},
        {950000, 960000, 300, HP_EVENT_OMITTED, .thread = 41},
        {950000, 990000, 400, HP_EVENT_OMITTED_TURNS, .thread = 42},
        {1, 1000000, 0, HP_EVENT_PROGRESS, .thread = 41}};
    struct hp_recorder_reader reader;
    struct hp_event event;
    assert_ok(hp_recorder_reader_open(&reader, GOLDEN_DIR "/events.v2", &err));
    assert_true(reader.recorded & HP_RECORDED_STACKS);
    for (const struct hp_event *next = wanted; next < wanted + 4; next++) {
        assert_int_equal(hp_recorder_reader_next(&reader, &event, &err), 1);
        assert_memory_equal(&event, next, offsetof(struct hp_event, wall_offset_ns));
        assert_int_equal(event.thread, next->thread);
    }
    assert_int_equal(hp_recorder_reader_next(&reader, &event, &err), 0);
    hp_recorder_reader_close(&reader);
}

/* The values 1 to 100; then, tagged, 200 each of 1 to 100 times 1,000,003. */
TEST(a_log_in_encoding_v2_opens_whole)
{
    struct hp_hlog_reader reader;
    struct hp_hlog_interval interval;
    struct hp_hist hist;
    struct hp_hist_summary summary;
    FILE *in = fopen(GOLDEN_DIR "/hlog.v2", "re");
    assert_non_null(in);
    assert_ok(hp_hist_init(&hist, test_arena(hp_hist_footprint(NULL)), NULL, &err));
    hp_hlog_reader_init(&reader, in, NULL);
    assert_int_equal(hp_hlog_reader_next(&reader, &interval, &hist, &err), 1);
    assert_true(hp_hist_summarize(&hist, &summary) && summary.count == 100 && summary.p50 == 50);
    assert_int_equal(hp_hlog_reader_next(&reader, &interval, &hist, &err), 1);
    assert_string_equal(interval.tag, "slow");
    assert_int_equal(interval.start_ns, 1700000001000000000);
    assert_true(hp_hist_summarize(&hist, &summary) && summary.count == 20100 &&
                summary.max == 100007935);
    hp_hlog_reader_destroy(&reader);
    fclose(in);
}
