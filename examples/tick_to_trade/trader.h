/* The hot thread: one loop that takes each tick from the wire to an order. */
#ifndef TRADER_H
#define TRADER_H

#include "feed_handler.h"
#include "measure/dashboard.h"

#include <hotpath/live.h>
#include <hotpath/recorder.h>

struct trader {
    const struct hp_clock *clock;
    const bool *stop;             /* set by another thread */
    struct hp_recorder *recorder; /* or NULL */
    struct hp_live_reader settings;
    struct hp_endpoint gateway_address;
    bool answers_probes, warms;
    uint64_t probes;
    uint64_t upkeep_ns;
    struct order_entry orders;
    struct feed_handler feeds;
    struct dashboard dashboard;
};

/* Runs until the session ends, the books are lost, or it is told to stop. Then it cancels the open
 * orders, and waits a moment for their replies.
 */
void trader_run(struct trader *trader);

/* The same in steps: start, then turn until that returns false. */
void trader_start(struct trader *trader);
bool trader_turn(struct trader *trader);

#endif
