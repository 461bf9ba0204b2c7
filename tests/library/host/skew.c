#include "test.h"

#include "host/clock/clock.h"

#include <hotpath/skew.h>

static struct hp_clock the_clock;

/* Measures a core whose counter is that far ahead, and checks that the bound holds. */
static struct hp_skew measure(int64_t injected_ns, int64_t *injected_ticks)
{
    struct hp_skew skew;
    if (allowed_cpu(1) < 0)
        skip_because("needs two CPUs");
    assert_ok(hp_clock_init(
        &the_clock, &(struct hp_clock_opts){.calibration_ns = 1000000, .allow_system = true},
        &err));
    *injected_ticks = (int64_t)((double)injected_ns * (double)hp_clock_hz(&the_clock) / 1e9);
    assert_ok(hp_priv_skew_measure(&skew, &the_clock, allowed_cpu(1), allowed_cpu(0),
                                   *injected_ticks, &err));
    print_message("injected %lld ticks, measured %lld +- %llu\n", (long long)*injected_ticks,
                  (long long)skew.offset_ticks, (unsigned long long)skew.error_ticks);
    assert_true((uint64_t)llabs(skew.offset_ticks - *injected_ticks) <= skew.error_ticks);
    return skew;
}

TEST(a_synchronised_host_gets_no_correction)
{
    int64_t injected_ticks;
    struct hp_skew skew = measure(0, &injected_ticks);
    assert_int_equal(hp_skew_correct(&skew, 12345), 12345);
}

TEST(an_offset_of_200_ns_is_recovered_within_the_bound_and_corrected_only_beyond_it)
{
    int64_t injected_ticks;
    struct hp_skew skew = measure(200, &injected_ticks);
    bool certain = (uint64_t)llabs(skew.offset_ticks) > skew.error_ticks;
    assert_int_equal(skew.correction_ticks, certain ? skew.offset_ticks : 0);
}

TEST(a_core_that_is_seconds_off_either_way_is_corrected)
{
    for (int64_t sign = -1; sign <= 1; sign += 2) {
        int64_t injected_ticks;
        struct hp_skew skew = measure(sign * 1600000000, &injected_ticks);
        uint64_t truth = UINT64_C(1) << 50;
        assert_in_range(hp_skew_correct(&skew, truth + (uint64_t)injected_ticks),
                        truth - skew.error_ticks, truth + skew.error_ticks);
    }
}

TEST(an_absent_cpu_is_refused_on_either_side)
{
    struct hp_skew skew;
    assert_ok(hp_clock_init(
        &the_clock, &(struct hp_clock_opts){.calibration_ns = 1000000, .allow_system = true},
        &err));
    assert_error(hp_skew_measure(&skew, &the_clock, 8000, allowed_cpu(0), &err), -EINVAL,
                 HP_CAUSE_CPU, "8000");
    assert_error(hp_skew_measure(&skew, &the_clock, allowed_cpu(0), 8000, &err), -EINVAL,
                 HP_CAUSE_CPU, "8000");
    assert_ok(hp_skew_measure(&skew, &the_clock, allowed_cpu(0), allowed_cpu(0), &err));
    assert_int_equal(skew.offset_ticks, 0);
}
