/* Finds the messages of a packet that may be reordered, so that its prints can come first. */
#include "venues/nasdaq/itch.h"

bool itch_plan(struct plan *plan, const struct market *market, struct run *run, const void *table,
               size_t row_bytes)
{
    struct run rest = *run, head = *run, tail = *run;
    uint64_t prints = 0;
    for (unsigned at = 0; rest.count && at < PLANNED_MESSAGES; at++) {
        struct span message = plan->messages[at] = run_take(&rest);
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
