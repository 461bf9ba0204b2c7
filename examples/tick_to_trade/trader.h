/* The hot thread: one loop that takes each tick from the wire to an order. */
#ifndef TRADER_H
#define TRADER_H

#include "measure/dashboard.h"
#include "nasdaq/feed.h"
#include "orders/gateway.h"
#include "settings.h"

#include <hotpath/live.h>
#include <hotpath/recorder.h>

#define POLL_PERIOD_NS 100000
#define BURST 16

/* The port's lines are the enum feed_line, and its destinations these. */
enum {
    TO_GATEWAY,
    TO_REQUEST_SERVER
};

struct trader {
    struct hp_port *port;
    const struct hp_clock *clock;
    const bool *stop;             /* set by another thread */
    struct hp_recorder *recorder; /* or NULL */
    struct hp_live_reader settings;
    uint64_t probes;
    bool warms;
    struct market market;
    struct gateway gateway;
    struct feed feed;
    struct dashboard dashboard;
};

/* Runs until the session ends, a capacity is reached, or it is told to stop. Then it cancels the
 * open orders, and waits a moment for their replies.
 */
void trader_run(struct trader *trader);

/* Steps of that loop, for other layouts to use. */
size_t trader_receive(struct trader *trader, struct hp_packet packets[BURST], struct tick *tick);
bool trader_should_stop(const struct trader *trader);
void trader_check_feed(struct trader *trader, uint64_t now_ns);

#endif
