/* The hot thread: one loop that takes each tick from the wire to an order. */
#ifndef TRADER_H
#define TRADER_H

#include "feed.h"
#include "strategy.h"

#include <hotpath/log.h>
#include <hotpath/port.h>
#include <hotpath/ring.h>

/* The stamps of one tick that led to an order, on their way to the housekeeping thread. */
struct tick {
    struct order order;
    uint64_t arrival_ns;
    uint64_t received_ticks;
    uint64_t decided_ticks;
    uint64_t sent_ticks;
    enum hp_stamp arrival_clock;
};

struct trader {
    struct hp_port *port;
    const struct hp_clock *clock;
    struct hp_ring_producer *ticks;
    struct hp_log *log;
    const bool *stop; /* set by another thread */
    struct feed feed;
    struct strategy strategy;
    struct market market;
    uint64_t probes;
    uint64_t orders_sent;
    uint64_t orders_unsent;   /* the port was full or failed */
    uint64_t orders_withheld; /* the books were stale */
};

/* Returns at the end of the session, when told to stop, or when a capacity is reached. */
void trader_run(struct trader *trader);

#endif
