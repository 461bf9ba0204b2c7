/* The one file to replace: what to do about a change in the market.
 *
 * It must depend on nothing but its arguments, so that a replay makes the decisions of a live run.
 */
#ifndef STRATEGY_H
#define STRATEGY_H

#include "book/market.h"
#include "nasdaq/ouch.h"

struct strategy {
    uint64_t min_print_shares;
    uint64_t order_shares;
    uint64_t time_in_force_s;
};

/* Hot: called after every message. To trade the event's book, fill the side, shares, price and time
 * in force, and return true. It has no way to send: the gateway does that, after the risk checks.
 */
bool strategy_decide(const struct strategy *strategy, const struct market_event *event,
                     struct order *order);

#endif
