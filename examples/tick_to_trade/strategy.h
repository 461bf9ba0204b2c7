/* The one file to replace: what to do about a change in the market.
 *
 * It must depend on nothing but its arguments, so that a replay makes the decisions of a live run.
 */
#ifndef STRATEGY_H
#define STRATEGY_H

#include "market.h"
#include "ouch.h"

struct strategy {
    uint64_t min_print_shares;
    uint64_t order_shares;
    uint64_t time_in_force_s;
};

#define DEFAULT_STRATEGY ((struct strategy){.min_print_shares = 1, .order_shares = 100})

/* Hot: called after every message. Returns true, having filled all of order but the id, to trade.
 */
bool strategy_decide(const struct strategy *strategy, const struct market_event *event,
                     struct order *order);

#endif
