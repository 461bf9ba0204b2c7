/* The only way out for an order: the risk checks, then the wire, then the stamps.
 *
 * Trading halts for good on the kill switch, on a cut session, and when sends stall. From then on
 * only cancels leave, and they do so for every open order.
 */
#ifndef GATEWAY_H
#define GATEWAY_H

#include "nasdaq/session.h"
#include "orders/risk.h"

#include <hotpath/trace.h>

/* A tick that has led to an order, and its stamps so far. */
struct tick {
    struct order order;
    uint64_t received_ticks;
    uint64_t received_ns;
    uint64_t arrival_ns;
    enum hp_stamp arrival_clock;
};

/* The marks of its trace, each named after the stage that it ends. */
enum mark {
    LINK,
    RX,
    DECIDE,
    TX,
    MARK_COUNT
};
extern const char *const mark_names[MARK_COUNT + 1];

/* The reason to halt that is no fault. */
#define STOPPING "the trader is stopping"

struct gateway {
    struct hp_port *port; /* orders go to its destination 0 */
    const struct hp_clock *clock;
    const bool *kill_switch; /* set by another thread, or a signal handler */
    struct hp_trace *trace;
    struct hp_ring_producer *orders; /* those sent, for the housekeeping thread to write down */
    struct risk risk;
    struct session *session; /* NULL where orders go by UDP */
    struct hp_log *log;
    uint64_t orders_sent, orders_unsent, cancels_sent, rehearsals;
    uint64_t verdicts[VERDICT_COUNT];
    uint64_t flowing_ns; /* when the port last had nothing queued */
    uint64_t sweep_ns;
    uint32_t sweep_cursor;
};

/* All hot. */

void gateway_submit(struct gateway *gateway, const struct limits *limits, const struct book *book,
                    struct tick *tick, bool stale);

/* Takes the steps of an order up to the last, and changes nothing, to keep them in the caches. */
void gateway_rehearse(struct gateway *gateway, const struct limits *limits, const struct book *book,
                      const struct order *order);

/* A Soup packet that came by UDP. */
void gateway_on_datagram(struct gateway *gateway, struct span packet);

/* To stop: call it, with *end_ns at first UINT64_MAX, and go on with gateway_poll() until it
 * returns true. By then every open order is closed, or has had half a second to.
 */
bool gateway_wind_down(struct gateway *gateway, uint64_t now_ns, uint64_t *end_ns);

/* Every 100 us or so: reads the session, watches for reasons to halt, and cancels after one. */
void gateway_poll(struct gateway *gateway, uint64_t now_ns);

#endif
