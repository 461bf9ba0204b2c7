#include "test.h"

#include <hotpath/pacer.h>

#define MS UINT64_C(1000000)
#define S (1000 * MS)

static struct hp_pacer pacer;

static void start(double per_second, struct hp_pacer_opts opts)
{
    assert_ok(hp_pacer_init(&pacer, per_second, S, &opts, &err));
}

static uint64_t take_on_time(void)
{
    uint64_t due_ns = 0;
    uint64_t wanted_ns = pacer.due_ns;
    assert_false(hp_pacer_take(&pacer, wanted_ns - 1, &due_ns));
    assert_true(hp_pacer_take(&pacer, wanted_ns, &due_ns));
    assert_int_equal(due_ns, wanted_ns);
    return due_ns;
}

TEST(a_fixed_rate_whose_gap_is_no_whole_number_does_not_drift)
{
    start(300000, (struct hp_pacer_opts){0});
    for (uint64_t n = 0; n <= 600000; n++)
        assert_int_equal(take_on_time(), S + (n * 10000 + 1) / 3);
    assert_int_equal(pacer.late + pacer.dropped, 0);
}

TEST(bursts_come_at_one_instant_and_keep_the_mean_rate)
{
    start(1000, (struct hp_pacer_opts){.pace = HP_PACE_BURSTY, .burst_count = 5});
    for (uint64_t n = 0; n < 100; n++)
        assert_int_equal(take_on_time(), S + n / 5 * 5 * MS);
}

TEST(poisson_gaps_are_exponential_and_follow_the_seed)
{
    /* A million times e to the power of -1/2, -1, -3 and -6. */
    static const uint64_t lengths_ns[] = {MS / 2, MS, 3 * MS, 6 * MS},
                          wanted[] = {606531, 367879, 49787, 2479};
    uint64_t longer[4] = {0};
    uint64_t ends_ns[3];
    start(1000, (struct hp_pacer_opts){.pace = HP_PACE_POISSON});
    for (int n = 0; n < 1000000; n++) {
        uint64_t due_ns = take_on_time();
        for (int i = 0; i < 4; i++)
            longer[i] += pacer.due_ns - due_ns > lengths_ns[i];
    }
    for (int i = 0; i < 4; i++)
        assert_in_range(longer[i], wanted[i] - wanted[i] / 200 - 200,
                        wanted[i] + wanted[i] / 200 + 200);
    assert_in_range(pacer.due_ns - S, 996 * S, 1004 * S);

    for (unsigned i = 0; i < 3; i++) {
        start(1000, (struct hp_pacer_opts){.pace = HP_PACE_POISSON, .seed = i / 2});
        take_on_time();
        ends_ns[i] = pacer.due_ns;
    }
    assert_true(ends_ns[0] == ends_ns[1] && ends_ns[1] != ends_ns[2]);
}

TEST(catching_up_is_bounded_and_every_request_is_taken_or_counted_as_dropped)
{
    uint64_t due_ns = 0;
    start(1000, (struct hp_pacer_opts){.max_behind_ns = 50 * MS});
    assert_false(hp_pacer_take(&pacer, 11 * S, &due_ns));
    assert_int_equal(pacer.dropped, 1024);
    while (pacer.due_ns <= 11 * S)
        if (hp_pacer_take(&pacer, 11 * S, &due_ns))
            assert_in_range(due_ns, 11 * S - 50 * MS, 11 * S);
    assert_int_equal(pacer.dropped, 9950);
    assert_int_equal(pacer.taken, 51);
    assert_int_equal(pacer.late, 50);
}

/* A server that takes 10 us a request, and pauses for 100 ms, on a clock that moves 1 us a step. */
static unsigned count_slow_samples(uint32_t window)
{
    static uint64_t due_ns[1000];
    unsigned sent = 0, answered = 0, slow = 0;
    start(1000, (struct hp_pacer_opts){.window = window});
    for (uint64_t now_ns = S, worked_us = 0; answered < 1000; now_ns += 1000) {
        while (sent < 1000 && hp_pacer_take(&pacer, now_ns, &due_ns[sent]))
            sent++;
        bool paused = now_ns >= S + 300 * MS && now_ns < S + 400 * MS;
        if (paused || answered == sent || ++worked_us % 10)
            continue;
        slow += now_ns - due_ns[answered++] > MS;
        hp_pacer_finish(&pacer);
    }
    return slow;
}

TEST(a_pause_of_100_ms_shows_in_100_samples_of_an_open_loop_and_2_of_a_closed_one)
{
    assert_in_range(count_slow_samples(0), 100, 101);
    assert_int_equal(pacer.late, 0);
    /* The one that was paused, and the one that waited for the window. */
    assert_int_equal(count_slow_samples(1), 2);
    assert_int_equal(pacer.late, 1);
    assert_int_equal(count_slow_samples(8), 9);
}

TEST(a_closed_loop_that_cannot_keep_its_rate_builds_up_no_debt)
{
    uint64_t due_ns = 0;
    start(1e7, (struct hp_pacer_opts){.window = 1, .late_ns = MS});
    for (uint64_t now_ns = S; now_ns < S + MS; now_ns += 2000) {
        assert_true(hp_pacer_take(&pacer, now_ns, &due_ns) && now_ns - due_ns < 2000);
        hp_pacer_finish(&pacer);
    }
}

TEST(bad_values_are_refused_by_name)
{
    assert_invalid(hp_pacer_init(&pacer, 0, 0, NULL, &err), "0.001 to 100000000");
    assert_invalid(hp_pacer_init(&pacer, 2e8, 0, NULL, &err), "a rate");
    assert_invalid(hp_pacer_init(&pacer, __builtin_nan(""), 0, NULL, &err), "a rate");
    assert_invalid(hp_pacer_init(&pacer, 1, 0, &(struct hp_pacer_opts){.pace = 3}, &err),
                   "hp_pace");
    assert_invalid(
        hp_pacer_init(&pacer, 1, 0, &(struct hp_pacer_opts){.burst_count = 1 << 21}, &err),
        "burst");
}
