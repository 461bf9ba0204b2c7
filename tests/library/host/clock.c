#include "test.h"

#include "base/units.h"
#include "host/clock/clock.h"
#include "os/os.h"

#include <pthread.h>
#include <unistd.h>

static struct hp_clock the_clock;
static const struct hp_clock_opts quick = {.calibration_ns = 20 * NS_PER_MS, .allow_system = true};

static uint64_t distance(uint64_t a, uint64_t b)
{
    return a > b ? a - b : b - a;
}

/* Each reading must lie between the system's readings before and after it, however slow the host.
 */
static void assert_follows_the_system(void)
{
    uint64_t before_ns = hp_priv_system_ns(CLOCK_MONOTONIC);
    uint64_t now_ns = hp_clock_now_ns(&the_clock);
    assert_in_range(now_ns, before_ns - NS_PER_MS, hp_priv_system_ns(CLOCK_MONOTONIC) + NS_PER_MS);
    before_ns = hp_priv_system_ns(CLOCK_REALTIME);
    now_ns = hp_clock_wall_ns(&the_clock);
    assert_in_range(now_ns, before_ns - NS_PER_MS, hp_priv_system_ns(CLOCK_REALTIME) + NS_PER_MS);
}

TEST(it_tells_monotonic_and_wall_time_and_spans)
{
    assert_ok(hp_clock_init(&the_clock, &quick, &err));
    uint64_t start_ticks = hp_clock_ticks(&the_clock);
    usleep(30000);
    uint64_t end_ticks = hp_clock_ticks_ordered(&the_clock);
    assert_follows_the_system();
    uint64_t span_ns = hp_clock_span_ns(&the_clock, end_ticks - start_ticks);
    assert_true(span_ns >= 29 * NS_PER_MS);
    assert_true(distance(hp_clock_at_ns(&the_clock, end_ticks) - span_ns,
                         hp_clock_at_ns(&the_clock, start_ticks)) <= span_ns / 1000);
    assert_true(distance(hp_clock_span_ns(&the_clock, hp_clock_hz(&the_clock)), NS_PER_S) < 50);
    assert_true(llabs(hp_clock_measure_offset(&the_clock).offset_ns) < (int64_t)NS_PER_MS);
}

TEST(without_an_invariant_counter_it_refuses_or_says_that_it_uses_the_system)
{
    assert_error(hp_priv_clock_init(&the_clock, false, NULL, &err), -ENOTSUP, HP_CAUSE_CLOCK,
                 "no invariant TSC");
    assert_invalid(hp_clock_init(&the_clock, &(struct hp_clock_opts){.calibration_ns = 5}, &err),
                   "1 ms to 10 s");
    assert_ok(hp_priv_clock_init(&the_clock, false, &quick, &err));
    assert_int_equal(the_clock.source, HP_CLOCK_SYSTEM);
    hp_clock_recalibrate(&the_clock);
    assert_follows_the_system();
}

/* The library's readings of the system's clocks come through here: see CMakeLists.txt. */
static uint64_t slewed_since_ns;

/* NOLINTBEGIN(bugprone-reserved-identifier) */
uint64_t __real_hp_priv_system_ns(clockid_t id);
uint64_t __wrap_hp_priv_system_ns(clockid_t id);

uint64_t __wrap_hp_priv_system_ns(clockid_t id)
{
    uint64_t ns = __real_hp_priv_system_ns(id);
    if (!slewed_since_ns || id == CLOCK_MONOTONIC_RAW)
        return ns;
    return ns + (__real_hp_priv_system_ns(CLOCK_MONOTONIC) - slewed_since_ns) / 12;
}
/* NOLINTEND(bugprone-reserved-identifier) */

static void end_slew(void *unused)
{
    (void)unused;
    slewed_since_ns = 0;
}

TEST(while_the_system_is_slewed_only_wall_time_follows)
{
    struct hp_clock steady;
    assert_ok(hp_priv_clock_init(&steady, true, &quick, &err));
    at_test_end(end_slew, NULL);
    slewed_since_ns = hp_priv_system_ns(CLOCK_MONOTONIC);
    assert_ok(hp_priv_clock_init(&the_clock, true, &quick, &err));
    uint64_t start_ticks = hp_clock_ticks(&steady),
             start_ns = hp_clock_at_ns(&the_clock, start_ticks);
    for (int call = 0; call < 3; call++) {
        usleep(110000);
        uint64_t before_ns = hp_priv_system_ns(CLOCK_REALTIME);
        hp_clock_recalibrate(&the_clock);
        uint64_t wall_ns = hp_clock_wall_ns(&the_clock);
        assert_in_range(wall_ns, before_ns - NS_PER_MS,
                        hp_priv_system_ns(CLOCK_REALTIME) + NS_PER_MS);

        uint64_t ticks = hp_clock_ticks(&steady);
        uint64_t true_ns = hp_clock_span_ns(&steady, ticks - start_ticks);
        assert_true(distance(hp_clock_span_ns(&the_clock, ticks - start_ticks), true_ns) <
                    true_ns / 200);
        assert_true(distance(hp_clock_at_ns(&the_clock, ticks) - start_ns, true_ns) <
                    true_ns / 200);
    }
}

/* A simulated host, whose counter and system clock the tests move at will. */
static struct hp_priv_clock_sample host;

static void start_simulated(uint64_t hz, uint64_t uptime_s)
{
    struct hp_priv_clock_sample first = {uptime_s * hz, uptime_s * NS_PER_S, 0, uptime_s * hz};
    host = (struct hp_priv_clock_sample){first.ticks + hz, first.ns + NS_PER_S, NS_PER_S,
                                         first.ticks + hz};
    the_clock = (struct hp_clock){0};
    assert_true(hp_priv_clock_start(&the_clock, first, host));
}

static uint64_t simulated_ns(void)
{
    return hp_clock_at_ns(&the_clock, host.ticks);
}

/* Returns by how much the recalibration moved the present. */
static int64_t pass_slewed(uint64_t ticks, uint64_t ns, int64_t slew_ppm)
{
    host.raw_ticks = host.ticks += ticks;
    host.raw_ns += ns;
    host.ns += ns + (uint64_t)((int64_t)(ns / 1000) * slew_ppm / 1000);
    uint64_t before_ns = simulated_ns();
    hp_priv_clock_propose(&the_clock, host);
    hp_priv_clock_settle(&the_clock, host.ticks);
    return (int64_t)(simulated_ns() - before_ns);
}

static int64_t pass_and_recalibrate(uint64_t ticks, uint64_t ns)
{
    return pass_slewed(ticks, ns, 0);
}

TEST(slow_and_fast_counters_do_not_overflow_in_decades)
{
    static const uint64_t rates[] = {24000000, 1000000000, 2445410000, 5000000000};
    const uint64_t decades_s = UINT64_C(30) * 365 * 86400;
    for (size_t i = 0; i < 4; i++) {
        start_simulated(rates[i], decades_s);
        assert_int_equal(hp_clock_hz(&the_clock), rates[i]);
        assert_true(distance(hp_clock_span_ns(&the_clock, decades_s * rates[i]),
                             decades_s * NS_PER_S) < 20000);
        pass_and_recalibrate(decades_s * rates[i], decades_s * NS_PER_S);
        assert_true(distance(simulated_ns(), host.ns) < 20000);
    }
}

TEST(a_change_of_rate_is_followed_by_slewing_either_way)
{
    for (int64_t ppm = -200; ppm <= 200; ppm += 400) {
        start_simulated(3 * NS_PER_S, 1000);
        for (int second = 0; second < 30; second++)
            assert_in_range(pass_slewed(3 * NS_PER_S, NS_PER_S, ppm), 0, 2);
        assert_true(distance(simulated_ns(), host.ns) < 10);
    }
}

/* Each reading is up to 20 ns off, which over the shortest window is 0.4 ppm. */
TEST(the_error_stays_small_on_any_schedule)
{
    static const uint64_t short_ns[] = {1000, NS_PER_MS, 150 * NS_PER_MS, NS_PER_S};
    for (size_t schedule = 0; schedule < 5; schedule++) {
        start_simulated(3 * NS_PER_S, 1000);
        for (int call = 0; call < 400; call++) {
            uint64_t ns = schedule == 4 ? (UINT64_C(1) << random_under(43)) + 1000
                          : call % 2    ? 8 * NS_PER_S
                                        : short_ns[schedule];
            uint64_t was_off_ns = distance(simulated_ns(), host.ns);
            host.raw_ticks = host.ticks += 3 * ns;
            host.ns += ns;
            host.raw_ns += ns;
            uint64_t left_ns = ns > NS_PER_S + 2000 * was_off_ns ? 0 : was_off_ns;
            assert_in_range(distance(simulated_ns(), host.ns), 0, left_ns + 600 + ns / 2500000);
            struct hp_priv_clock_sample read = host;
            read.ns += random_under(41) - 20;
            read.raw_ns += random_under(41) - 20;
            hp_priv_clock_propose(&the_clock, read);
            hp_priv_clock_settle(&the_clock, host.ticks);
        }
    }
}

TEST(a_slew_of_the_systems_clock_leaves_spans_true_and_is_made_up_slowly)
{
    static const int64_t slews_ppm[] = {83333, -83333, 5000, -700, 300};
    const uint64_t tenth_ns = NS_PER_S / 10;
    for (size_t i = 0; i < sizeof slews_ppm / sizeof *slews_ppm; i++) {
        start_simulated(3 * NS_PER_S, 1000);
        for (int call = 0; call < 12000; call++) {
            uint64_t before_ns = simulated_ns();
            assert_in_range(pass_slewed(3 * tenth_ns, tenth_ns, call < 50 ? slews_ppm[i] : 0), 0,
                            2);
            assert_in_range(distance(hp_clock_span_ns(&the_clock, 3 * NS_PER_S), NS_PER_S), 0, 1);
            assert_in_range(distance(simulated_ns() - before_ns, tenth_ns), 0, tenth_ns / 1000);
            if (call > 60)
                assert_in_range(distance(hp_clock_from_system_ns(&the_clock, host.ns + tenth_ns),
                                         hp_clock_at_ns(&the_clock, host.ticks + 3 * tenth_ns)),
                                0, 10);
        }
        assert_true(distance(simulated_ns(), host.ns) < 10);
    }
}

TEST(a_clock_that_starts_during_a_slew_has_the_true_rate)
{
    const struct hp_priv_clock_sample first = {0, 0, 0, 0};
    host = (struct hp_priv_clock_sample){3 * NS_PER_S, 1080 * NS_PER_MS, NS_PER_S, 3 * NS_PER_S};
    the_clock = (struct hp_clock){0};
    assert_true(hp_priv_clock_start(&the_clock, first, host));
    assert_int_equal(hp_clock_hz(&the_clock), 3 * NS_PER_S);
    assert_true(distance(hp_clock_at_ns(&the_clock, 6 * NS_PER_S), host.ns + NS_PER_S) < 2);
}

TEST(a_counter_that_jumps_ahead_is_slowed_and_never_taken_back)
{
    start_simulated(NS_PER_S, 1000);
    assert_in_range(pass_and_recalibrate(NS_PER_S + 10 * NS_PER_MS, NS_PER_S), 0, 2);
    assert_int_equal(hp_clock_span_ns(&the_clock, NS_PER_S), NS_PER_S);
    assert_in_range(hp_clock_at_ns(&the_clock, host.ticks + NS_PER_S) - simulated_ns(),
                    NS_PER_S - 500001, NS_PER_S - 499000);
    for (int second = 0; second < 60; second++)
        assert_in_range(pass_and_recalibrate(NS_PER_S, NS_PER_S), 0, 2);
    assert_true(distance(simulated_ns(), host.ns) < 10);
}

TEST(after_a_suspend_it_steps_forward_whether_the_counter_stopped_or_restarted)
{
    start_simulated(NS_PER_S, 1000);
    assert_true(pass_and_recalibrate(NS_PER_S, 3600 * NS_PER_S) > 0);
    assert_true(distance(simulated_ns(), host.ns) < 1000);

    host.ticks = 0;
    pass_and_recalibrate(NS_PER_S, 3600 * NS_PER_S);
    assert_true(distance(simulated_ns(), host.ns) < 1000);
    assert_int_equal(hp_clock_hz(&the_clock), NS_PER_S);
}

TEST(a_counter_with_a_new_frequency_is_believed_the_second_time)
{
    start_simulated(3 * NS_PER_S, 1000);
    for (int second = 0; second < 5; second++)
        assert_true(pass_and_recalibrate(2 * NS_PER_S, NS_PER_S) >= 0);
    assert_true(distance(simulated_ns(), host.ns) < 1000);
}

TEST(a_restarted_counter_gives_the_systems_time_until_the_next_recalibration)
{
    assert_ok(hp_clock_init(&the_clock, &quick, &err));
    uint64_t before_ns = hp_clock_now_ns(&the_clock);
    usleep(2000);
    the_clock.line.start_ticks += 1000 * hp_clock_hz(&the_clock);
    assert_follows_the_system();
    uint64_t during_ns = hp_clock_now_ns(&the_clock);
    assert_true(during_ns > before_ns);
    hp_clock_recalibrate(&the_clock);
    assert_true(hp_clock_now_ns(&the_clock) >= during_ns);
    assert_follows_the_system();
}

TEST(a_step_of_the_wall_clock_is_followed_and_leaves_monotonic_time_alone)
{
    assert_ok(hp_clock_init(&the_clock, &quick, &err));
    for (int64_t step_s = -3600; step_s <= 3600; step_s += 7200) {
        the_clock.wall_offset_ns -= (uint64_t)step_s * NS_PER_S;
        hp_clock_recalibrate(&the_clock);
        assert_follows_the_system();
    }
}

TEST(wall_time_is_right_again_at_once_after_the_counter_jumps_ahead)
{
    assert_ok(hp_clock_init(&the_clock, &quick, &err));
    the_clock.line.start_ns += 1600 * NS_PER_MS;
    hp_clock_recalibrate(&the_clock);
    uint64_t before_ns = hp_priv_system_ns(CLOCK_REALTIME);
    uint64_t wall_ns = hp_clock_wall_ns(&the_clock);
    assert_in_range(wall_ns, before_ns - NS_PER_MS, hp_priv_system_ns(CLOCK_REALTIME) + NS_PER_MS);
}

/* A sample that asks for the greatest slowing, or else the greatest speeding short of a step. */
static struct hp_priv_clock_sample skewed_sample(bool slower)
{
    uint64_t ticks = hp_clock_ticks(&the_clock);
    uint64_t ns = hp_clock_at_ns(&the_clock, ticks);
    the_clock.system_rate.since_ns = slower ? ns - 900000 : ns + 900000;
    return (struct hp_priv_clock_sample){ticks, the_clock.system_rate.since_ns,
                                         the_clock.true_rate.since_ns, ticks};
}

TEST(a_writer_stopped_in_mid_update_neither_holds_readers_up_nor_takes_time_back)
{
    assert_ok(hp_clock_init(&the_clock, &quick, &err));

    /* Stopped before publishing: 100 ms at 500 ppm would be a step back of 50 us. */
    struct hp_priv_clock_sample sample = skewed_sample(true);
    struct hp_clock untouched = the_clock;
    usleep(100000);
    uint64_t last_ticks = hp_clock_ticks_ordered(&the_clock);
    hp_priv_clock_propose(&the_clock, sample);
    assert_true(hp_clock_now_ns(&the_clock) >= hp_clock_at_ns(&untouched, last_ticks));
    assert_true(the_clock.line.scale > the_clock.floor.bent_scale);
    assert_true(the_clock.turn_ticks >= last_ticks);

    /* Stopped after publishing, with the line half overwritten and a stale tick in hand. */
    the_clock.line.start_ns = 0;
    uint64_t before_ns = hp_clock_now_ns(&the_clock);
    usleep(20000);
    uint64_t ticks = hp_clock_ticks(&the_clock);
    uint64_t during_ns = hp_clock_at_ns(&the_clock, ticks);
    assert_true(during_ns > before_ns + 19 * NS_PER_MS);
    hp_priv_clock_settle(&the_clock, sample.ticks);
    assert_int_equal(hp_clock_at_ns(&the_clock, ticks), during_ns);
}

static bool writer_done;

static void *recalibrate_wildly(void *unused)
{
    for (int round = 0; round < 20000; round++) {
        struct hp_priv_clock_sample sample = skewed_sample(round % 2);
        if (round % 500 < 2)
            usleep(1000);
        hp_priv_clock_propose(&the_clock, sample);
        if (round % 700 < 2)
            usleep(1000);
        hp_priv_clock_settle(&the_clock, hp_clock_ticks_ordered(&the_clock));
    }
    __atomic_store_n(&writer_done, true, __ATOMIC_RELAXED);
    return unused;
}

TEST(time_never_goes_back_beside_a_recalibrating_thread)
{
    pthread_t writer;
    uint64_t steps_back = 0;
    assert_ok(hp_clock_init(&the_clock, &quick, &err));
    assert_int_equal(pthread_create(&writer, NULL, recalibrate_wildly, NULL), 0);
    for (uint64_t last_ns = 0; !__atomic_load_n(&writer_done, __ATOMIC_RELAXED);) {
        uint64_t now_ns = hp_clock_now_ns(&the_clock);
        steps_back += now_ns < last_ns;
        last_ns = now_ns;
    }
    pthread_join(writer, NULL);
    assert_int_equal(steps_back, 0);
}
