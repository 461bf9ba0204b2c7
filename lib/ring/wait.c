/* The spinning part of the _until calls. Inline, it would keep their callers from being inlined.
 * It only looks: the caller then makes the ordinary call, whose load is the one that orders.
 */
#include <hotpath/ring_common.h>

/* Reading the clock delays noticing what is awaited, and a look at the consumer's position takes
 * that line from it. So both come only after this many pauses.
 */
#define PAUSES 32

/* Below this, a ring would drain during one rest. */
#define LEAST_LEAD 128

static bool is_released(const struct hp_priv_ring_header *header, uint64_t position)
{
    return (int64_t)(__atomic_load_n(&header->released, __ATOMIC_RELAXED) - position) >= 0;
}

/* A producer on the heels of its consumer fights it for every line. So where less than `lead` is
 * free, it rests once. That delays nothing: the message would only have waited in the ring.
 */
void hp_priv_ring_await_released(const struct hp_priv_ring_header *header, uint64_t position,
                                 uint64_t lead, const struct hp_clock *clock, uint64_t deadline_ns)
{
    for (lead = lead < LEAST_LEAD ? 0 : lead;
         !is_released(header, position + lead) && hp_clock_now_ns(clock) < deadline_ns; lead = 0)
        for (int i = 0; i < (lead ? 2 * PAUSES : PAUSES); i++)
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
