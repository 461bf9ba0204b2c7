#include "test.h"

#include <hotpath/hist.h>

#include <math.h>
#include <pthread.h>

static struct hp_hist make_hist(uint64_t highest, unsigned digits)
{
    struct hp_hist hist;
    struct hp_hist_opts opts = {highest, digits};
    assert_ok(hp_hist_init(&hist, test_arena(hp_hist_footprint(&opts)), &opts, &err));
    return hist;
}

static uint64_t percentile(const struct hp_hist *hist, double percent)
{
    uint64_t value = 0;
    assert_true(hp_hist_percentile(hist, percent, &value));
    return value;
}

static struct hp_hist_summary summary_of(const struct hp_hist *hist)
{
    struct hp_hist_summary summary;
    bool any = hp_hist_summarize(hist, &summary);
    assert_int_equal(any, summary.count > 0);
    return summary;
}

TEST(an_empty_histogram_invents_nothing)
{
    struct hp_hist hist = make_hist(0, 0);
    uint64_t value = 77;
    hp_hist_record_n(&hist, 5, 0);
    assert_int_equal(summary_of(&hist).count, 0);
    assert_false(hp_hist_percentile(&hist, 50, &value));
    assert_false(hp_hist_next(&hist, &(struct hp_hist_bucket){0}));

    hp_hist_record(&hist, 5);
    assert_false(hp_hist_percentile(&hist, 100.1, &value));
    assert_false(hp_hist_percentile(&hist, NAN, &value));
    hp_hist_reset(&hist);
    assert_false(hp_hist_percentile(&hist, 50, &value));
    assert_int_equal(value, 77);
    hp_hist_record(&hist, 5);
    assert_int_equal(summary_of(&hist).min, 5);
}

TEST(percentiles_go_by_nearest_rank_in_integers)
{
    struct hp_hist few = make_hist(0, 0);
    hp_hist_record(&few, 1);
    hp_hist_record_n(&few, 2, 4);
    assert_int_equal(percentile(&few, 0), 1);
    assert_int_equal(percentile(&few, 20), 1);
    assert_int_equal(percentile(&few, 25), 2);

    struct hp_hist thousand = make_hist(0, 0);
    for (uint64_t value = 1; value <= 1000; value++)
        hp_hist_record(&thousand, value);
    for (int tenths = 1; tenths <= 1000; tenths++)
        assert_int_equal(percentile(&thousand, tenths / 10.0), tenths);
    struct hp_hist_summary summary = summary_of(&thousand);
    assert_int_equal(summary.p50, 500);
    assert_int_equal(summary.p95, 950);
    assert_int_equal(summary.p99, 990);
    assert_int_equal(summary.p99_9, 999);
    assert_true(summary.mean == 500.5);
}

TEST(extremes_are_counted_and_exact)
{
    struct hp_hist hist = make_hist(1000000, 3);
    hp_hist_record(&hist, UINT64_MAX);
    assert_int_equal(summary_of(&hist).min, UINT64_MAX);
    hp_hist_record(&hist, 0);
    hp_hist_record(&hist, 1000000);
    hp_hist_record(&hist, 1000001);
    hp_hist_record(&hist, 1000001);
    struct hp_hist_summary summary = summary_of(&hist);
    assert_int_equal(summary.count, 5);
    assert_int_equal(summary.overflow, 3);
    assert_int_equal(summary.min, 0);
    assert_int_equal(summary.max, UINT64_MAX);
    assert_int_equal(summary.p50, UINT64_MAX);

    struct hp_hist widest = make_hist(UINT64_C(1) << 63, 1);
    hp_hist_record(&widest, UINT64_C(1) << 63);
    assert_int_equal(percentile(&widest, 100), UINT64_C(1) << 63);
    assert_int_equal(summary_of(&widest).overflow, 0);
}

TEST(buckets_have_the_edges_of_hdr_histogram)
{
    static const uint64_t edges[][3] = {{2047, 2047, 2047},
                                        {2048, 2048, 2049},
                                        {10007, 10000, 10007},
                                        {100000000, 99942400, 100007935}};
    struct hp_hist hist = make_hist(0, 3);
    struct hp_hist_bucket bucket = {0};
    for (size_t i = 0; i < 4; i++)
        hp_hist_record_n(&hist, edges[i][0], 2);
    for (size_t i = 0; i < 4; i++) {
        assert_true(hp_hist_next(&hist, &bucket));
        assert_int_equal(bucket.lowest, edges[i][1]);
        assert_int_equal(bucket.highest, edges[i][2]);
        assert_int_equal(bucket.cumulative_count, 2 * i + 2);
    }
    assert_false(hp_hist_next(&hist, &bucket));
    assert_int_equal(percentile(&hist, 100), 100000000);
}

TEST(the_inline_call_picks_the_bucket_that_the_library_does)
{
    for (unsigned digits = 1; digits <= 5; digits++) {
        struct hp_hist_opts opts = {.highest = UINT64_C(1) << (digits < 4 ? 63 : 24),
                                    .digits = digits};
        struct hp_hist quick, slow;
        assert_ok(hp_hist_init(&quick, test_arena(hp_hist_footprint(&opts)), &opts, &err));
        assert_ok(hp_hist_init(&slow, test_arena(hp_hist_footprint(&opts)), &opts, &err));
        for (uint64_t i = 0; i < 20000; i++) {
            uint64_t edge = (UINT64_C(1) << (i / 3 % 64)) + i % 3 - 1;
            uint64_t value = i < 384 ? edge : i < 5000 ? i - 384 : random_u64() >> random_under(64);
            hp_hist_record(&quick, value);
            hp_hist_record_n(&slow, value, 1);
        }
        assert_memory_equal(quick.memory, slow.memory, slow.memory_bytes);
    }
}

TEST(bad_options_are_refused)
{
    struct hp_hist hist;
    struct hp_arena *arena = test_arena(4096);
    assert_invalid(hp_hist_init(&hist, arena, &(struct hp_hist_opts){.digits = 6}, &err), "not 6");
    assert_invalid(hp_hist_init(&hist, arena, &(struct hp_hist_opts){UINT64_MAX, 0}, &err), "2^63");
    assert_error(hp_hist_init(&hist, arena, NULL, &err), -ENOSPC, HP_CAUSE_NO_SPACE, "missing");
}

TEST(merging_keeps_exact_extremes_and_never_claims_precision)
{
    struct hp_hist fine = make_hist(0, 3);
    struct hp_hist coarse = make_hist(1000000, 2);
    assert_ok(hp_hist_merge(&coarse, &fine, &err));
    assert_int_equal(summary_of(&coarse).count, 0);

    hp_hist_record(&fine, 12345);
    hp_hist_record(&fine, 5000001);
    hp_hist_record(&coarse, 20000);
    assert_ok(hp_hist_merge(&coarse, &fine, &err));
    struct hp_hist_summary summary = summary_of(&coarse);
    assert_int_equal(summary.count, 3);
    assert_int_equal(summary.overflow, 1);
    assert_int_equal(summary.min, 12345);
    assert_int_equal(summary.max, 5000001);

    hp_hist_record_n(&fine, 999990, 100);
    assert_ok(hp_hist_merge(&coarse, &fine, &err));
    assert_int_equal(summary_of(&coarse).overflow, 2);
    assert_in_range(summary_of(&coarse).p50, 999990, 1010000);

    struct hp_hist wide = make_hist(0, 2);
    assert_invalid(hp_hist_merge(&fine, &coarse, &err), "2 digits into one of 3");
    assert_invalid(hp_hist_merge(&wide, &coarse, &err), "overflowed");
}

TEST(correction_adds_the_samples_that_a_stall_hid)
{
    struct hp_hist hist = make_hist(0, 3);
    hp_hist_record_corrected(&hist, 199, 100);
    hp_hist_record_corrected(&hist, 150, 0);
    assert_int_equal(summary_of(&hist).count, 2);
    hp_hist_record_corrected(&hist, 420, 100);
    assert_int_equal(summary_of(&hist).count, 6);
    assert_int_equal(summary_of(&hist).min, 120);

    /* One by one, this would never end. */
    hp_hist_reset(&hist);
    hp_hist_record_corrected(&hist, UINT64_C(1) << 62, 1);
    assert_int_equal(summary_of(&hist).count, UINT64_C(1) << 62);
}

TEST(a_snapshot_holds_only_what_is_new)
{
    struct hp_hist live = make_hist(0, 3), total = make_hist(0, 3), interval = make_hist(0, 3);
    hp_hist_record(&live, 1000003);
    assert_ok(hp_hist_snapshot(&live, &total, &interval, &err));
    assert_int_equal(summary_of(&interval).max, 1000003);
    hp_hist_record_n(&live, 7, 2);
    assert_ok(hp_hist_snapshot(&live, &total, &interval, &err));
    assert_int_equal(summary_of(&interval).count, 2);
    assert_int_equal(summary_of(&interval).max, 7);
    assert_ok(hp_hist_snapshot(&live, &total, &interval, &err));
    assert_int_equal(summary_of(&interval).count, 0);
    assert_int_equal(summary_of(&total).count, 3);
    assert_int_equal(summary_of(&total).max, 1000003);

    struct hp_hist other = make_hist(0, 2);
    assert_invalid(hp_hist_snapshot(&live, &total, &other, &err), "same options");
    assert_invalid(hp_hist_snapshot(&live, &total, &total, &err), "separate");
    hp_hist_reset(&live);
    hp_hist_record_n(&live, 7, 5);
    hp_hist_record(&live, 1000003);
    assert_error(hp_hist_snapshot(&live, &total, &interval, &err), -ESTALE, HP_CAUSE_ARGUMENT,
                 "reset");
}

#define RECORDED 300000

static void *record_rising(void *hist)
{
    for (uint64_t value = 1; value <= RECORDED; value++)
        hp_hist_record(hist, value);
    return NULL;
}

TEST(snapshots_beside_a_writer_lose_no_sample)
{
    struct hp_hist live = make_hist(RECORDED, 2), total = make_hist(RECORDED, 2),
                   interval = make_hist(RECORDED, 2), sum = make_hist(RECORDED, 2);
    pthread_t writer;
    assert_int_equal(pthread_create(&writer, NULL, record_rising, &live), 0);
    while (summary_of(&sum).count < RECORDED) {
        assert_ok(hp_hist_snapshot(&live, &total, &interval, &err));
        assert_ok(hp_hist_merge(&sum, &interval, &err));
        assert_true(summary_of(&total).max >= summary_of(&total).count);
    }
    pthread_join(writer, NULL);
    assert_memory_equal(sum.memory, live.memory, live.memory_bytes);
}
