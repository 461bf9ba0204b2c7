/* A clock on the processor's counter: the TSC on x86-64, cntvct_el0 on aarch64.
 *
 * Stamp in ticks on the hot path and convert later, or read nanoseconds at once. Monotonic time
 * starts equal to CLOCK_MONOTONIC and keeps to it, but goes on counting through a suspend, and does
 * not follow NTP in a fast slew. Spans of ticks use the counter's true rate.
 *
 * Threads: any number read. One at a time may recalibrate, and no reader ever waits for it.
 * Lifetime: owns nothing. Share it by pointer; a copy no longer follows recalibration.
 */
#ifndef HP_CLOCK_H
#define HP_CLOCK_H

#include <hotpath/error.h>

HP_BEGIN_DECLS

enum hp_clock_source {
    HP_CLOCK_COUNTER,
    HP_CLOCK_SYSTEM, /* clock_gettime(); a tick is a nanosecond */
};

struct hp_clock_opts {
    uint64_t calibration_ns; /* how long init measures the rate: 1 ms to 10 s; 0 means 50 ms */
    bool allow_system;       /* use HP_CLOCK_SYSTEM where the counter is not invariant */
    bool use_system;         /* use it in any case */
};

/* A scale is nanoseconds per tick, times 2 to this power. */
#define HP_PRIV_CLOCK_SHIFT 48

/* The greatest bend is one part in this many: 500 ppm. */
#define HP_PRIV_CLOCK_BEND 2000

/* It runs at bent_scale for bend_ticks from its start, and at scale elsewhere. */
struct hp_priv_clock_line {
    uint64_t start_ticks;
    uint64_t start_ns;
    uint64_t scale;
    uint64_t bent_scale;
    uint64_t bend_ticks;
};

/* Of the counter against one of the system's clocks. */
struct hp_priv_clock_rate {
    uint64_t since_ticks, since_ns;
    uint64_t scale;
    uint64_t doubted_scale;
};

/* Read source; the rest is private. A read of monotonic time touches the first cache line only. */
struct HP_ALIGNED(HP_CACHE_LINE_BYTES) hp_clock {
    uint64_t sequence; /* odd while a recalibration replaces the line */
    struct hp_priv_clock_line line;
    uint64_t true_scale;
    enum hp_clock_source source;

    HP_ALIGNED(HP_CACHE_LINE_BYTES) uint64_t wall_offset_ns;
    int64_t meeting_ns; /* when a wide gap to the system's clock will be closed; < 0 if behind */

    /* While the sequence is odd, readers work the new line out for themselves from these. */
    HP_ALIGNED(HP_CACHE_LINE_BYTES) uint64_t turn_ticks;
    struct hp_priv_clock_line before;
    struct hp_priv_clock_line floor;

    uint64_t asleep_at_init_ns;
    struct hp_priv_clock_rate true_rate, system_rate;
    uint64_t steered_ns, steered_raw_ns; /* the last sample */
    int64_t behind_ns;                   /* and how far behind it the clock was left */
};

/* Cold. Checks that the counter is invariant, then sleeps while it measures the rate.
 * opts and err may be NULL. Returns 0, -EINVAL, or -ENOTSUP if the counter is unfit.
 */
HP_MUST_USE int hp_clock_init(struct hp_clock *clock, const struct hp_clock_opts *opts,
                              struct hp_error *err);

/* Cold: a few microseconds. Call it from a housekeeping thread on any schedule, best once a second
 * or more; left alone, the clock drifts by a microsecond or so each second. It bends the rate by up
 * to 500 ppm until it has met the system's clock, and steps only forward, after a suspend.
 * Wall time follows the system's at once, either way.
 */
void hp_clock_recalibrate(struct hp_clock *clock);

struct hp_clock_offset {
    int64_t offset_ns; /* this clock less CLOCK_MONOTONIC */
    uint64_t error_ns; /* the true offset is within this of offset_ns */
};

/* Cold. Measures the offset now: report it wherever kernel stamps meet this clock's. */
struct hp_clock_offset hp_clock_measure_offset(const struct hp_clock *clock);

/* Cold. Ticks per second. */
uint64_t hp_clock_hz(const struct hp_clock *clock);

HP_COLD uint64_t hp_priv_clock_system_ticks(void);
HP_COLD uint64_t hp_priv_clock_slow_ns(const struct hp_clock *clock, uint64_t ticks, bool is_now);

/* Hot. The cheapest stamp. The processor may take it a little before earlier work has finished. */
static inline uint64_t hp_clock_ticks(const struct hp_clock *clock)
{
    return HP_LIKELY(clock->source == HP_CLOCK_COUNTER) ? hp_priv_counter()
                                                        : hp_priv_clock_system_ticks();
}

/* Hot. A stamp after all earlier instructions and before all later ones: for timing short code. */
static inline uint64_t hp_clock_ticks_ordered(const struct hp_clock *clock)
{
    hp_priv_serialize();
    uint64_t ticks = hp_clock_ticks(clock);
    hp_priv_serialize();
    return ticks;
}

static inline uint64_t hp_priv_clock_scale(uint64_t ticks, uint64_t scale)
{
    return (uint64_t)(((hp_priv_u128)ticks * scale) >> HP_PRIV_CLOCK_SHIFT);
}

/* Hot. A number of ticks as nanoseconds: one multiplication, right for up to 584 years. */
static inline uint64_t hp_clock_span_ns(const struct hp_clock *clock, uint64_t span_ticks)
{
    return hp_priv_clock_scale(span_ticks, __atomic_load_n(&clock->true_scale, __ATOMIC_RELAXED));
}

static inline uint64_t hp_priv_clock_along(uint64_t ticks, uint64_t scale, uint64_t bent_scale,
                                           uint64_t bend_ticks)
{
    uint64_t bent_ticks = ticks < bend_ticks ? ticks : bend_ticks;
    return (uint64_t)(((hp_priv_u128)bent_ticks * bent_scale +
                       (hp_priv_u128)(ticks - bent_ticks) * scale) >>
                      HP_PRIV_CLOCK_SHIFT);
}

static inline uint64_t hp_priv_clock_load(const uint64_t *field)
{
    /* Acquire CLOCK: keeps a reader's loads in order. Pairs with release CLOCK in recalibration. */
    return __atomic_load_n(field, __ATOMIC_ACQUIRE);
}

static inline uint64_t hp_priv_clock_ns(const struct hp_clock *clock, uint64_t ticks, bool is_now)
{
    uint64_t sequence = hp_priv_clock_load(&clock->sequence);
    uint64_t start_ticks = hp_priv_clock_load(&clock->line.start_ticks);
    uint64_t start_ns = hp_priv_clock_load(&clock->line.start_ns);
    uint64_t scale = hp_priv_clock_load(&clock->line.scale);
    uint64_t bent_scale = hp_priv_clock_load(&clock->line.bent_scale);
    uint64_t bend_ticks = hp_priv_clock_load(&clock->line.bend_ticks);
    bool settled = (sequence & ~UINT64_C(1)) == __atomic_load_n(&clock->sequence, __ATOMIC_RELAXED);
    if (HP_LIKELY(settled && ticks >= start_ticks))
        return start_ns + hp_priv_clock_along(ticks - start_ticks, scale, bent_scale, bend_ticks);
    return hp_priv_clock_slow_ns(clock, ticks, is_now);
}

/* Hot. Monotonic time. It never goes back, whatever a recalibration is doing. */
static inline uint64_t hp_clock_now_ns(const struct hp_clock *clock)
{
    return hp_priv_clock_ns(clock, hp_clock_ticks(clock), true);
}

/* Hot. The monotonic time of a stamp, by the present calibration. */
static inline uint64_t hp_clock_at_ns(const struct hp_clock *clock, uint64_t ticks)
{
    return hp_priv_clock_ns(clock, ticks, false);
}

/* Hot. A recent time of CLOCK_MONOTONIC, such as the kernel's stamp of a packet, on this clock. The
 * two differ after NTP has slewed the system's clock fast, until this one has caught up.
 */
static inline uint64_t hp_clock_from_system_ns(const struct hp_clock *clock, uint64_t system_ns)
{
    int64_t meeting_ns = __atomic_load_n(&clock->meeting_ns, __ATOMIC_RELAXED);
    uint64_t until_ns = (uint64_t)(meeting_ns < 0 ? -meeting_ns : meeting_ns);
    if (HP_LIKELY(system_ns >= until_ns))
        return system_ns;
    uint64_t gap_ns = (until_ns - system_ns) / HP_PRIV_CLOCK_BEND;
    return meeting_ns < 0 ? system_ns - gap_ns : system_ns + gap_ns;
}

/* Hot. A monotonic time as nanoseconds since 1970 UTC. */
static inline uint64_t hp_clock_to_wall_ns(const struct hp_clock *clock, uint64_t monotonic_ns)
{
    return monotonic_ns + __atomic_load_n(&clock->wall_offset_ns, __ATOMIC_RELAXED);
}

/* Hot. Nanoseconds since 1970 UTC. */
static inline uint64_t hp_clock_wall_ns(const struct hp_clock *clock)
{
    return hp_clock_to_wall_ns(clock, hp_clock_now_ns(clock));
}

HP_END_DECLS

#endif
