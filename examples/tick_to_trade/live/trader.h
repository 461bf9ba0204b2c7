/* The hot thread: one loop that drives the engine from the ports. */
#ifndef TRADER_H
#define TRADER_H

#include "live/feed_link.h"
#include "live/order_link.h"
#include "measure/dashboard.h"

#include <hotpath/recorder.h>

#define UPKEEP_PERIOD_NS (100 * NS_PER_US)

struct trader {
    struct intake intake;
    const struct hp_clock *clock;
    const bool *stop;             /* set by another thread */
    struct hp_recorder *recorder; /* or NULL */
    bool warms;
    uint64_t upkeep_ns;
    struct feed_link feed;
    HP_ALIGNED(HP_APART_BYTES) struct order_link orders;
    struct engine engine;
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
