/* Changing the clock's rate under running readers.
 *
 * Time is a line through (start_ticks, start_ns). A slower line that starts at a tick chosen
 * before it is published would take time back, by more the longer the writer stalls in between.
 * So the writer publishes the new rate first, with the turning point open. Whoever comes next,
 * writer or reader, closes it at the present tick with one compare-and-swap. All earlier readings
 * lie before that tick, and all later ones use it.
 *
 * A bend ends by itself once it has closed its gap. One that lasted until the next recalibration
 * would overshoot whenever that came late, and by more each time.
 */
#include "base/bits.h"
#include "base/units.h"
#include "host/clock/clock.h"

#define PPM UINT64_C(1000000)

/* A sample is good to some 20 ns, so this much time gives the rate to 0.2 ppm. */
#define RATE_WINDOW_NS (NS_PER_S / 10)

/* A larger change of rate is a jump of the counter, unless the next window shows it too. */
#define MAX_RATE_CHANGE_PPM 1000

/* The kernel lets NTP correct the frequency by this much. A greater difference is a fast slew. */
#define MAX_CORRECTION_PPM 500

/* A narrow gap is closed gently, over this time. */
#define SHORTEST_BEND_NS (NS_PER_S / 10)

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
    store(&to->bent_scale, line.bent_scale);
    store(&to->bend_ticks, line.bend_ticks);
}

static struct hp_priv_clock_line load_line(const struct hp_priv_clock_line *from)
{
    struct hp_priv_clock_line line;
    line.start_ticks = hp_priv_clock_load(&from->start_ticks);
    line.start_ns = hp_priv_clock_load(&from->start_ns);
    line.scale = hp_priv_clock_load(&from->scale);
    line.bent_scale = hp_priv_clock_load(&from->bent_scale);
    line.bend_ticks = hp_priv_clock_load(&from->bend_ticks);
    return line;
}

static uint64_t line_at(struct hp_priv_clock_line line, uint64_t ticks)
{
    if (ticks >= line.start_ticks)
        return line.start_ns + hp_priv_clock_along(ticks - line.start_ticks, line.scale,
                                                   line.bent_scale, line.bend_ticks);
    uint64_t back_ns = hp_priv_clock_scale(line.start_ticks - ticks, line.scale);
    return line.start_ns - min_u64(back_ns, line.start_ns);
}

/* The line that follows the turn. `floor` has the new scale, and lifts the line for a step. */
static struct hp_priv_clock_line turn(struct hp_priv_clock_line before,
                                      struct hp_priv_clock_line floor, uint64_t turn_ticks)
{
    /* The 1 makes up for the fraction of a nanosecond that the old line had gathered. */
    uint64_t start_ns = max_u64(line_at(before, turn_ticks) + 1, line_at(floor, turn_ticks));
    return (struct hp_priv_clock_line){turn_ticks, start_ns, floor.scale, floor.bent_scale,
                                       floor.bend_ticks};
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

/* 0 if the readings are out of order, or the counter is too slow for a scale to hold. */
static uint64_t scale_since(const struct hp_priv_clock_rate *rate, uint64_t ticks, uint64_t ns)
{
    if (ticks <= rate->since_ticks || ns <= rate->since_ns)
        return 0;
    hp_priv_u128 scale =
        ((hp_priv_u128)(ns - rate->since_ns) << HP_PRIV_CLOCK_SHIFT) / (ticks - rate->since_ticks);
    return scale >> 62 ? 0 : (uint64_t)scale;
}

static bool agree(uint64_t scale, uint64_t other, uint64_t ppm)
{
    return max_u64(scale, other) - min_u64(scale, other) <= other / (PPM / ppm);
}

bool hp_priv_clock_start(struct hp_clock *clock, struct hp_priv_clock_sample first,
                         struct hp_priv_clock_sample second)
{
    clock->true_rate = (struct hp_priv_clock_rate){first.raw_ticks, first.raw_ns, 0, 0};
    clock->system_rate = (struct hp_priv_clock_rate){first.ticks, first.ns, 0, 0};
    uint64_t scale = scale_since(&clock->system_rate, second.ticks, second.ns);

    /* Without a counter, the ticks are the system's slewed time, and no truer rate is to be had. */
    clock->true_scale = clock->true_rate.scale =
        clock->source == HP_CLOCK_SYSTEM
            ? UINT64_C(1) << HP_PRIV_CLOCK_SHIFT
            : scale_since(&clock->true_rate, second.raw_ticks, second.raw_ns);
    clock->system_rate.scale =
        agree(scale, clock->true_scale, MAX_CORRECTION_PPM) ? scale : clock->true_scale;
    clock->line =
        (struct hp_priv_clock_line){second.ticks, second.ns, clock->system_rate.scale, 0, 0};
    clock->steered_ns = second.ns;
    clock->steered_raw_ns = second.raw_ns;
    return scale && clock->true_scale;
}

static void measure_true_rate(struct hp_priv_clock_rate *rate, uint64_t ticks, uint64_t raw_ns)
{
    if (raw_ns - rate->since_ns < RATE_WINDOW_NS)
        return;
    uint64_t scale = scale_since(rate, ticks, raw_ns);
    bool believed = scale && (agree(scale, rate->scale, MAX_RATE_CHANGE_PPM) ||
                              agree(scale, rate->doubted_scale, MAX_RATE_CHANGE_PPM));
    *rate = (struct hp_priv_clock_rate){ticks, raw_ns, believed ? scale : rate->scale,
                                        believed ? 0 : scale};
}

/* Follows a correction of the frequency, and sits out a fast slew. */
static void measure_system_rate(struct hp_priv_clock_rate *rate, uint64_t ticks, uint64_t ns,
                                uint64_t true_scale)
{
    if (ns - rate->since_ns >= RATE_WINDOW_NS) {
        uint64_t scale = scale_since(rate, ticks, ns);
        *rate = (struct hp_priv_clock_rate){
            ticks, ns, agree(scale, true_scale, MAX_CORRECTION_PPM) ? scale : rate->scale, 0};
    }
    if (!agree(rate->scale, true_scale, MAX_CORRECTION_PPM))
        rate->scale = true_scale;
}

/* Whether the clock has lost time since the last sample, as in a suspend, that no slew explains. */
static bool has_lost_time(const struct hp_clock *clock, struct hp_priv_clock_sample sample,
                          int64_t behind_ns)
{
    uint64_t raw_ns = sample.raw_ns - clock->steered_raw_ns;
    uint64_t expected_ns = (uint64_t)((hp_priv_u128)raw_ns * clock->line.scale / clock->true_scale);
    int64_t gained_ns = (int64_t)(sample.ns - clock->steered_ns - expected_ns);

    int64_t slewed_ns = gained_ns > 0 ? gained_ns : 0;
    int64_t known_ns = clock->behind_ns > 0 ? clock->behind_ns : 0;
    return behind_ns - known_ns - slewed_ns > HP_PRIV_CLOCK_STEP_NS;
}

/* Bends the line so that it makes up behind_ns. Returns the clock's meeting_ns. */
static int64_t bend(struct hp_priv_clock_line *line, int64_t behind_ns, uint64_t system_ns)
{
    uint64_t gap_ns = behind_ns < 0 ? 0 - (uint64_t)behind_ns : (uint64_t)behind_ns;
    gap_ns = min_u64(gap_ns, (UINT64_C(1) << 60) / HP_PRIV_CLOCK_BEND);
    uint64_t bend_ns = max_u64(gap_ns * HP_PRIV_CLOCK_BEND, SHORTEST_BEND_NS);
    uint64_t change = (uint64_t)((hp_priv_u128)line->scale * gap_ns / bend_ns);
    line->bent_scale = behind_ns < 0 ? line->scale - change : line->scale + change;
    line->bend_ticks = (uint64_t)(((hp_priv_u128)bend_ns << HP_PRIV_CLOCK_SHIFT) / line->scale);
    int64_t meeting_ns = bend_ns > SHORTEST_BEND_NS ? (int64_t)(system_ns + bend_ns) : 0;
    return behind_ns < 0 ? meeting_ns : -meeting_ns;
}

void hp_priv_clock_propose(struct hp_clock *clock, struct hp_priv_clock_sample sample)
{
    int64_t behind_ns = (int64_t)(sample.ns - line_at(clock->line, sample.ticks));
    bool steps = has_lost_time(clock, sample, behind_ns);
    clock->steered_ns = sample.ns;
    clock->steered_raw_ns = sample.raw_ns;
    clock->behind_ns = steps ? 0 : behind_ns;

    if (clock->source == HP_CLOCK_COUNTER)
        measure_true_rate(&clock->true_rate, sample.raw_ticks, sample.raw_ns);
    __atomic_store_n(&clock->true_scale, clock->true_rate.scale, __ATOMIC_RELAXED);
    measure_system_rate(&clock->system_rate, sample.ticks, sample.ns, clock->true_scale);

    struct hp_priv_clock_line floor = {sample.ticks, steps ? sample.ns + STEP_MARGIN_NS : 0,
                                       clock->system_rate.scale, 0, 0};
    __atomic_store_n(&clock->meeting_ns, bend(&floor, clock->behind_ns, sample.ns),
                     __ATOMIC_RELAXED);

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
    uint64_t scale = __atomic_load_n(&clock->true_scale, __ATOMIC_RELAXED);
    return (uint64_t)((((hp_priv_u128)NS_PER_S << HP_PRIV_CLOCK_SHIFT) + scale / 2) / scale);
}
