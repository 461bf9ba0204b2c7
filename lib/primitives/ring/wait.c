/* The spinning part of the _until calls. Inline, it would keep their callers from being inlined.
 * It only looks: the caller then makes the ordinary call, whose load is the one that orders.
 */
#include <hotpath/ring_common.h>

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
