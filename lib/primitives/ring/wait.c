/* The rings' spinning. Inline, it would keep its callers from being inlined.
 * It only looks: the caller then makes the ordinary call, whose load is the one that orders.
 */
#include <hotpath/ring_common.h>

#include "base/bits.h"

/* Reading the clock delays noticing what is awaited, and a look at the consumer's position takes
 * that line from it. So both come only after this many pauses.
 */
#define PAUSES 32

void hp_priv_ring_await_released(const struct hp_priv_ring_header *header, uint64_t position,
                                 const struct hp_clock *clock, uint64_t deadline_ns)
{
    while ((int64_t)(__atomic_load_n(&header->released, __ATOMIC_RELAXED) - position) < 0 &&
           hp_clock_now_ns(clock) < deadline_ns)
        for (int i = 0; i < PAUSES; i++)
            hp_cpu_relax();
}

void hp_priv_ring_await_mark(const uint64_t *mark, uint64_t wanted, uint64_t mask,
                             const struct hp_clock *clock, uint64_t deadline_ns)
{
    for (unsigned turns = 1; (__atomic_load_n(mark, __ATOMIC_RELAXED) & mask) != wanted; turns++) {
        if (turns % PAUSES == 0 && hp_clock_now_ns(clock) >= deadline_ns)
            return;
        hp_cpu_relax();
    }
}

/* A producer that outruns its consumer uses up each bit of room at once, and its looks then take
 * the consumer's position from it so often that both crawl. So after a look that found a backlog
 * and some room, the next is put off by one tick for each waiting message. No consumer takes a
 * message a tick, so none arrives later for that.
 *
 * A producer that is told "full", or that is slower than its consumer, never waits. Nor, but for a
 * rare trial, does one whose waiting gains little room: its consumer is slow, or waits for it.
 */
#define LEAST_BACKLOG 256
#define LEAST_ROOM 8
#define LONGEST_GAP_TICKS 4096
#define SLOWEST_TICKS_A_MESSAGE 64
#define LOOKS_BETWEEN_TRIALS 1024

static uint32_t ticks_since_look(const struct hp_priv_ring_pace *pace)
{
    return (uint32_t)hp_priv_counter() - pace->looked_ticks;
}

void hp_priv_ring_await_turn(const struct hp_priv_ring_pace *pace)
{
    while (ticks_since_look(pace) < pace->gap_ticks)
        hp_cpu_relax();
}

void hp_priv_ring_set_pace(struct hp_priv_ring_pace *pace, uint64_t room, uint64_t capacity,
                           uint64_t unit)
{
    uint64_t gained = room / unit, backlog = (capacity - room) / unit;
    if (gained && gained < pace->gap_ticks / SLOWEST_TICKS_A_MESSAGE)
        pace->unpaced_looks = LOOKS_BETWEEN_TRIALS;
    pace->gap_ticks = 0;
    if (pace->unpaced_looks) {
        pace->unpaced_looks -= pace->unpaced_looks != UINT32_MAX;
    } else if (gained >= LEAST_ROOM && gained < backlog && backlog >= LEAST_BACKLOG) {
        pace->gap_ticks = (uint32_t)min_u64(backlog, LONGEST_GAP_TICKS);
        pace->looked_ticks = (uint32_t)hp_priv_counter();
    }
}
