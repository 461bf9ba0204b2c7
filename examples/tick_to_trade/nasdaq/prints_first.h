/* Reorders a packet's messages so that each print comes as early as it can: after the messages of
 * its own symbol, and before those of the others. Prints keep their order, and the books end up as
 * in the feed's order.
 */
#ifndef PRINTS_FIRST_H
#define PRINTS_FIRST_H

#include "nasdaq/itch.h"

#define PLANNED_MESSAGES 64

/* A bit for each message. */
struct plan {
    uint64_t prints;
    uint64_t waiting;
    uint16_t locates[PLANNED_MESSAGES];
    struct span messages[PLANNED_MESSAGES];
};

/* Hot. Plans the run's messages up to its last print, takes them off the run, and starts to fetch
 * what they touch. Returns false, and takes none, if there is no print or no reordering is safe.
 * table has a row for each book, which a print will need too.
 */
static inline bool plan_make(struct plan *plan, const struct market *market, struct mold *run,
                             const void *table, size_t row_bytes)
{
    struct mold rest = *run, head = *run, tail = *run;
    uint64_t prints = 0;
    for (unsigned at = 0; rest.count && at < PLANNED_MESSAGES; at++) {
        struct span message = plan->messages[at] = mold_take(&rest);
        plan->locates[at] = itch_locate(message);
        if (itch_may_print(message)) {
            itch_prefetch_message(market, message);
            prefetch_lines((uintptr_t)table + (plan->locates[at] - (size_t)1) * row_bytes, 1);
            prints |= UINT64_C(1) << at;
            tail = rest;
        }
    }
    if (!prints)
        return false;
    head.count -= tail.count;
    for (unsigned at = 0; at < head.count; at++)
        if (!(prints >> at & 1))
            market_prefetch_order(market, plan->messages[at].size < ITCH_REFERENCE + 8
                                              ? 0
                                              : get64(plan->messages[at].data + ITCH_REFERENCE));
    plan->prints = prints;
    plan->waiting = UINT64_MAX >> (PLANNED_MESSAGES - head.count);
    if (plan->waiting != prints && !itch_may_reorder(market, &head))
        return false;
    *run = tail;
    return true;
}

/* Hot. The index of the next message to apply. Needs plan->waiting. */
static inline unsigned plan_next(struct plan *plan)
{
    uint64_t candidates = plan->waiting;
    uint64_t prints = plan->prints & candidates;
    if (prints) {
        uint16_t locate = plan->locates[__builtin_ctzll(prints)];
        while (plan->locates[__builtin_ctzll(candidates)] != locate)
            candidates &= candidates - 1;
    }
    plan->waiting ^= candidates & -candidates;
    return (unsigned)__builtin_ctzll(candidates);
}

#endif
