/* The order side of the hot loop: the venue's session, the gateway and the strategy. */
#ifndef ORDER_ENTRY_H
#define ORDER_ENTRY_H

#include "nasdaq/session.h"
#include "settings.h"
#include "strategies/context.h"

#define POLL_PERIOD_NS 100000

/* What the feed's side knows of the books, for orders that no tick causes. */
struct feed_status {
    uint64_t fresh_ns; /* as in struct tick */
    bool is_stale;     /* for a moment, perhaps */
    bool is_lost;      /* for longer than the other line takes to fill a gap */
    bool is_closed;
};

struct order_entry {
    struct gateway gateway;
    struct context context;
    struct session session;   /* all zero where orders go by UDP */
    struct hp_port *port;     /* the session's, where that is not the feed's; or NULL */
    const bool *link_is_down; /* set by another thread */
    bool feed_was_lost;
    uint64_t poll_ns;
    uint64_t stop_ns; /* when to give up on replies; 0 until it winds down */
};

/* All hot. */

static inline void order_entry_use(struct order_entry *entry, const struct settings *settings)
{
    entry->gateway.limits = &settings->limits;
    entry->context.settings = settings->strategy;
}

void order_entry_start(struct order_entry *entry, uint64_t now_ns);

/* On every turn: replies, the strategy's timers, and now and then the gateway's checks. */
void order_entry_poll(struct order_entry *entry, const struct feed_status *feed, uint64_t now_ns);

/* A datagram from the gateway's address, where orders go by UDP. False if it is no Soup packet. */
bool order_entry_on_datagram(struct order_entry *entry, struct span datagram,
                             const struct feed_status *feed, uint64_t now_ns);

/* To stop: call it, and go on polling, until it returns true. By then every open order is closed,
 * or has had half a second to, and the session has logged out.
 */
bool order_entry_wind_down(struct order_entry *entry, uint64_t now_ns);

#endif
