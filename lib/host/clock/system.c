/* Comparing the counter with the system's clocks. */
#include "base/fail.h"
#include "base/units.h"
#include "host/clock/clock.h"
#include "os/os.h"
#include "os/process.h"

#ifdef __x86_64__
#include <cpuid.h>
#endif

#define TRIES 24

static bool counter_is_invariant(void)
{
#ifdef __x86_64__
    unsigned eax, ebx, ecx, edx;
    return __get_cpuid(0x80000007, &eax, &ebx, &ecx, &edx) && edx >> 8 & 1;
#else
    return true; /* the architecture requires it */
#endif
}

static uint64_t boottime_ns(const struct hp_clock *clock)
{
    (void)clock;
    return hp_priv_system_ns(CLOCK_BOOTTIME);
}

struct bracket {
    uint64_t outer; /* halfway between the readings before and after */
    uint64_t inner_ns;
    uint64_t error; /* in the outer clock's units */
};

/* The narrowest of several tries is the one that nothing interrupted. */
static struct bracket bracket(uint64_t (*read_outer)(const struct hp_clock *),
                              const struct hp_clock *clock, clockid_t inner)
{
    struct bracket best = {.error = UINT64_MAX};
    for (int i = 0; i < TRIES; i++) {
        uint64_t before = read_outer(clock);
        uint64_t inner_ns = hp_priv_system_ns(inner);
        uint64_t half = (read_outer(clock) - before) / 2;
        if (half + 1 < best.error)
            best = (struct bracket){before + half, inner_ns, half + 1};
    }
    return best;
}

struct hp_priv_clock_sample hp_priv_clock_sample(const struct hp_clock *clock)
{
    struct bracket best = bracket(hp_clock_ticks_ordered, clock, CLOCK_BOOTTIME);
    struct bracket raw = bracket(hp_clock_ticks_ordered, clock, CLOCK_MONOTONIC_RAW);

    /* The raw clock leaves out a suspend. Less than a step's worth of one is only noise. */
    struct bracket awake = bracket(boottime_ns, clock, CLOCK_MONOTONIC);
    int64_t asleep_ns = (int64_t)(awake.outer - awake.inner_ns - clock->asleep_at_init_ns);
    return (struct hp_priv_clock_sample){
        best.outer, best.inner_ns - clock->asleep_at_init_ns,
        raw.inner_ns + (asleep_ns > HP_PRIV_CLOCK_STEP_NS ? (uint64_t)asleep_ns : 0), raw.outer};
}

/* One clock less another, or known_ns if the difference from that is only noise. */
static uint64_t offset_between(uint64_t (*read_base)(const struct hp_clock *),
                               const struct hp_clock *clock, clockid_t other, uint64_t known_ns)
{
    struct bracket best = bracket(read_base, clock, other);
    uint64_t offset_ns = best.inner_ns - best.outer;
    return offset_ns - known_ns + best.error <= 2 * best.error ? known_ns : offset_ns;
}

static uint64_t own_ns(const struct hp_clock *clock)
{
    return hp_clock_at_ns(clock, hp_clock_ticks_ordered(clock));
}

/* Against our own time, which may be far ahead of the system's and slow to come back. */
static void follow_wall(struct hp_clock *clock)
{
    uint64_t offset_ns = offset_between(own_ns, clock, CLOCK_REALTIME, clock->wall_offset_ns);
    __atomic_store_n(&clock->wall_offset_ns, offset_ns, __ATOMIC_RELAXED);
}

int hp_priv_clock_init(struct hp_clock *clock, bool invariant, const struct hp_clock_opts *opts,
                       struct hp_error *err)
{
    uint64_t calibration_ns = opts && opts->calibration_ns ? opts->calibration_ns : 50 * NS_PER_MS;
    if (calibration_ns < NS_PER_MS || calibration_ns > 10000 * NS_PER_MS)
        return hp_priv_invalid(err, "calibration takes 1 ms to 10 s, not %llu ns",
                               (unsigned long long)calibration_ns);
    invariant &= !(opts && opts->use_system);
    if (!invariant && !(opts && (opts->allow_system || opts->use_system)))
        return hp_priv_fail(err, -ENOTSUP, HP_CAUSE_CLOCK,
                            "in a virtual machine, pass the invtsc CPU flag through; or allow the "
                            "system clock",
                            "the processor reports no invariant TSC, so its ticks are not time");

    *clock = (struct hp_clock){.source = invariant ? HP_CLOCK_COUNTER : HP_CLOCK_SYSTEM};
    clock->asleep_at_init_ns = 0 - offset_between(boottime_ns, clock, CLOCK_MONOTONIC, 0);
    struct hp_priv_clock_sample first = hp_priv_clock_sample(clock);
    hp_priv_sleep_ns(calibration_ns);
    if (!hp_priv_clock_start(clock, first, hp_priv_clock_sample(clock)))
        return hp_priv_fail(err, -ENOTSUP, HP_CAUSE_CLOCK,
                            "pin the thread first: the cores' counters may disagree",
                            "the counter did not advance during %llu ms of calibration",
                            (unsigned long long)(calibration_ns / NS_PER_MS));
    follow_wall(clock);
    return 0;
}

int hp_clock_init(struct hp_clock *clock, const struct hp_clock_opts *opts, struct hp_error *err)
{
    int rc = hp_process_check(err);
    return rc ? rc : hp_priv_clock_init(clock, counter_is_invariant(), opts, err);
}

void hp_clock_recalibrate(struct hp_clock *clock)
{
    hp_priv_clock_propose(clock, hp_priv_clock_sample(clock));
    hp_priv_clock_settle(clock, hp_clock_ticks_ordered(clock));
    follow_wall(clock);
}

struct hp_clock_offset hp_clock_measure_offset(const struct hp_clock *clock)
{
    struct bracket best = bracket(hp_clock_ticks_ordered, clock, CLOCK_MONOTONIC);
    return (struct hp_clock_offset){(int64_t)(hp_clock_at_ns(clock, best.outer) - best.inner_ns),
                                    hp_clock_span_ns(clock, best.error) + 1};
}
