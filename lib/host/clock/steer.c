/* Changing the clock's rate under running readers.
 *
 * Time is a line through (start_ticks, start_ns). A slower line that starts at a tick chosen
 * before it is published would take time back, by more the longer the writer stalls in between.
 * So the writer publishes the new rate first, with the turning point open. Whoever comes next,
 * writer or reader, closes it at the present tick with one compare-and-swap. All earlier readings
 * lie before that tick, and all later ones use it.
 */
#include "base/bits.h"
#include "base/units.h"
#include "host/clock/clock.h"

#define PPM INT64_C(1000000)

/* A sample is good to some 20 ns, so this much time gives the rate to 0.2 ppm. */
#define RATE_WINDOW_NS (NS_PER_S / 10)

/* A larger change of rate is a jump of the counter, unless the next window shows it too. */
#define MAX_RATE_CHANGE_PPM 1000

/* Covers a sample's error, so that a step lands above any system time handed out before it. */
#define STEP_MARGIN_NS 500

/* In turn_ticks, with the sequence, so that a stalled reader cannot close a later turn. */
#define OPEN (UINT64_C(1) << 63)

static void store(uint64_t *field, uint64_t value)
{
    /* Release CLOCK: keeps the writer's stores in order. Pairs with acquire CLOCK in clock.h. */
    __atomic_store_n(field, value, __ATOMIC_RELEASE);
}

static void store_line(struct hp_priv_clock_line *to, struct hp_priv_clock_line line)
{
    store(&to->start_ticks, line.start_ticks);
    store(&to->start_ns, line.start_ns);
    store(&to->scale, line.scale);
}

static struct hp_priv_clock_line load_line(const struct hp_priv_clock_line *from)
{
    struct hp_priv_clock_line line;
    line.start_ticks = hp_priv_clock_load(&from->start_ticks);
    line.start_ns = hp_priv_clock_load(&from->start_ns);
    line.scale = hp_priv_clock_load(&from->scale);
    return line;
}

static uint64_t line_at(struct hp_priv_clock_line line, uint64_t ticks)
{
    if (ticks >= line.start_ticks)
        return line.start_ns + hp_priv_clock_scale(ticks - line.start_ticks, line.scale);
    uint64_t back_ns = hp_priv_clock_scale(line.start_ticks - ticks, line.scale);
    return line.start_ns - min_u64(back_ns, line.start_ns);
}

/* The line that follows the turn. `floor` has the new scale, and lifts the line for a step. */
static struct hp_priv_clock_line turn(struct hp_priv_clock_line before,
                                      struct hp_priv_clock_line floor, uint64_t turn_ticks)
{
    /* The 1 makes up for the fraction of a nanosecond that the old line had gathered. */
    uint64_t start_ns = max_u64(line_at(before, turn_ticks) + 1, line_at(floor, turn_ticks));
    return (struct hp_priv_clock_line){turn_ticks, start_ns, floor.scale};
}

static uint64_t close_turn(const struct hp_clock *clock, uint64_t sequence, uint64_t now_ticks)
{
    uint64_t *word = (uint64_t *)&clock->turn_ticks;
    uint64_t found = OPEN | sequence;
    return __atomic_compare_exchange_n(word, &found, now_ticks, false, __ATOMIC_SEQ_CST,
                                       __ATOMIC_SEQ_CST)
               ? now_ticks
               : found;
}

/* Tries again only when the writer has moved on, never because it has not. */
static struct hp_priv_clock_line present_line(const struct hp_clock *clock)
{
    for (;;) {
        uint64_t sequence = hp_priv_clock_load(&clock->sequence);
        struct hp_priv_clock_line line;
        if (sequence & 1) {
            uint64_t turn_ticks = close_turn(clock, sequence, hp_clock_ticks_ordered(clock));
            line = turn(load_line(&clock->before), load_line(&clock->floor), turn_ticks);
        } else {
            line = load_line(&clock->line);
        }
        if (sequence == __atomic_load_n(&clock->sequence, __ATOMIC_RELAXED))
            return line;
    }
}

uint64_t hp_priv_clock_slow_ns(const struct hp_clock *clock, uint64_t ticks, bool is_now)
{
    struct hp_priv_clock_line line = present_line(clock);
    if (!is_now || ticks >= line.start_ticks)
        return line_at(line, ticks);

    /* Either the turn came during this call, and its start is a fair answer, or the counter has
     * restarted after a suspend, and only the system knows the time until the next recalibration.
     */
    bool restarted =
        line_at(line, hp_clock_ticks_ordered(clock)) + HP_PRIV_CLOCK_STEP_NS < line.start_ns;
    return restarted ? max_u64(line.start_ns, hp_priv_clock_reference_ns(clock)) : line.start_ns;
}

/* 0 if the samples are out of order, or the counter is too slow for a scale to hold. */
static uint64_t scale_between(struct hp_priv_clock_sample from, struct hp_priv_clock_sample to)
{
    if (to.ticks <= from.ticks || to.ns <= from.ns)
        return 0;
    hp_priv_u128 scale =
        ((hp_priv_u128)(to.ns - from.ns) << HP_PRIV_CLOCK_SHIFT) / (to.ticks - from.ticks);
    return scale >> 62 ? 0 : (uint64_t)scale;
}

bool hp_priv_clock_start(struct hp_clock *clock, struct hp_priv_clock_sample first,
                         struct hp_priv_clock_sample second)
{
    clock->line =
        (struct hp_priv_clock_line){second.ticks, second.ns, scale_between(first, second)};
    clock->rate = (struct hp_priv_clock_line){first.ticks, first.ns, clock->line.scale};
    clock->steered_ns = second.ns;
    return clock->line.scale;
}

static bool agree(uint64_t scale, uint64_t other)
{
    return max_u64(scale, other) - min_u64(scale, other) <= other / (PPM / MAX_RATE_CHANGE_PPM);
}

static void measure_rate(struct hp_clock *clock, struct hp_priv_clock_sample sample)
{
    struct hp_priv_clock_sample since = {clock->rate.start_ticks, clock->rate.start_ns};
    if (sample.ns - since.ns < RATE_WINDOW_NS)
        return;
    uint64_t scale = scale_between(since, sample);
    bool believed =
        scale && (agree(scale, clock->rate.scale) || agree(scale, clock->doubted_scale));
    clock->doubted_scale = believed ? 0 : scale;
    clock->rate =
        (struct hp_priv_clock_line){sample.ticks, sample.ns, believed ? scale : clock->rate.scale};
}

/* The scale that would make up behind_ns in horizon_ns. */
static uint64_t slewed(uint64_t scale, int64_t behind_ns, uint64_t horizon_ns)
{
    uint64_t gap_ns = behind_ns < 0 ? 0 - (uint64_t)behind_ns : (uint64_t)behind_ns;
    gap_ns = min_u64(gap_ns, horizon_ns / (PPM / HP_PRIV_CLOCK_MAX_SLEW_PPM));
    uint64_t bend = (uint64_t)((hp_priv_u128)scale * gap_ns / horizon_ns);
    return behind_ns < 0 ? scale - bend : scale + bend;
}

void hp_priv_clock_propose(struct hp_clock *clock, struct hp_priv_clock_sample sample)
{
    measure_rate(clock, sample);
    int64_t behind_ns = (int64_t)(sample.ns - line_at(clock->line, sample.ticks));

    /* Twice the last interval, so that a late next call does not find the clock overshot. */
    uint64_t horizon_ns = max_u64(2 * (sample.ns - clock->steered_ns), NS_PER_S);
    clock->steered_ns = sample.ns;

    struct hp_priv_clock_line floor = {sample.ticks, 0, clock->rate.scale};
    if (behind_ns > HP_PRIV_CLOCK_STEP_NS)
        floor.start_ns = sample.ns + STEP_MARGIN_NS;
    else
        floor.scale = slewed(floor.scale, behind_ns, horizon_ns);

    uint64_t sequence = clock->sequence + 1;
    store_line(&clock->before, clock->line);
    store_line(&clock->floor, floor);
    store(&clock->turn_ticks, OPEN | sequence);

    /* A full barrier: every reader must be able to see this before the turning tick is read. */
    __atomic_fetch_add(&clock->sequence, 1, __ATOMIC_SEQ_CST);
#ifdef __aarch64__
    __asm__ __volatile__("dsb ish" ::: "memory");
#endif
}

void hp_priv_clock_settle(struct hp_clock *clock, uint64_t now_ticks)
{
    uint64_t sequence = clock->sequence;
    uint64_t turn_ticks = close_turn(clock, sequence, now_ticks);
    store_line(&clock->line, turn(clock->before, clock->floor, turn_ticks));
    store(&clock->sequence, sequence + 1);
}

uint64_t hp_clock_hz(const struct hp_clock *clock)
{
    uint64_t scale = __atomic_load_n(&clock->line.scale, __ATOMIC_RELAXED);
    return (uint64_t)((((hp_priv_u128)NS_PER_S << HP_PRIV_CLOCK_SHIFT) + scale / 2) / scale);
}
