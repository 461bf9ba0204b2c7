/* The only way out for an order: the risk checks, the journal, the wire, and then the stamps.
 *
 * It sends no order until it knows the account. A halt is for good: from then on only cancels
 * leave, and they do so for every open order.
 */
#ifndef GATEWAY_H
#define GATEWAY_H

#include "orders/audit.h"
#include "orders/risk.h"

#include <hotpath/log.h>
#include <hotpath/port.h>
#include <hotpath/trace.h>

/* What the strategy is acting on. The loop sets it before each call of the strategy. */
struct tick {
    uint64_t sequence; /* of the feed's message; 0 for a timer or a reply */
    uint64_t fresh_ns; /* the books have every packet that arrived before this, and no older one is
                          being read */
    uint64_t received_ticks, received_ns;
    uint64_t arrival_ns;
    enum hp_stamp arrival_clock;
    bool is_stale;
    bool is_closed; /* system hours are over */
    uint8_t orders; /* that it has caused so far */
};

/* The marks of an order's trace, each named after the stage that it ends. */
enum mark {
    LINK,
    RX,
    DECIDE,
    TX,
    MARK_COUNT
};
extern const char *const mark_names[MARK_COUNT + 1];

/* A trace's id is the tick's sequence number. Above it, a tick's later orders count from 1. */
#define TRACE_ORDINAL_SHIFT 48

enum gateway_phase {
    OFFLINE,
    REPLAYING,
    ASKING, /* for the next id */
    READY,
};

/* The reason to halt that is no fault. */
#define STOPPING "the trader is stopping"

struct gateway {
    struct tick tick;
    const char *halted; /* why */
    enum gateway_phase phase;
    bool day_is_over;
    bool is_lossy; /* cancels may be lost, and are repeated */
    const struct limits *limits;
    const struct codec *codec;
    struct hp_port *port; /* requests go to its destination 0 */
    const struct hp_clock *clock;
    const uint32_t *receiver; /* the recorded thread that stamps the ticks, if that is another */
    const bool *kill_switch;  /* set by another thread, or a signal handler */
    struct audit *audit;      /* or NULL */
    /* NULL, or writes what a test rig wants in front of an order, and returns its size. */
    size_t (*write_cause)(unsigned char *bytes, uint64_t trace_id);
    uint64_t next_id;
    struct rate rate;
    struct account account;

    struct hp_trace *trace;             /* or NULL */
    struct hp_ring_producer *decisions; /* each order sent, for another thread to write down */
    struct hp_log *log;
    uint64_t orders_sent, orders_unsent, cancels_sent, unknown_replies, rehearsals;
    uint64_t recovered_orders; /* that an earlier run had left open */
    uint64_t verdicts[VERDICT_COUNT];
    uint64_t flowing_ns; /* when the port last had nothing queued */
    uint64_t sweep_ns;   /* when to send the cancels that are owed; 0 if none is */
    bool was_ready;
};

/* All hot. */

/* For strategies: strategy.h describes them. */
order_handle gateway_place(struct gateway *gateway, const struct book *book, enum side side,
                           uint32_t shares, uint32_t price, uint32_t time_in_force_s);
bool gateway_replace(struct gateway *gateway, order_handle handle, uint32_t shares, uint32_t price);
void gateway_cancel(struct gateway *gateway, order_handle handle);

/* Takes an order's steps but for the send, and changes nothing, to keep them in the caches. */
void gateway_rehearse(struct gateway *gateway, const struct book *book);

void gateway_halt(struct gateway *gateway, const char *reason);
void gateway_cancel_resting(struct gateway *gateway, const char *reason);

/* Every 100 us or so: watches for reasons to halt, and sends the cancels that are owed. */
void gateway_poll(struct gateway *gateway, uint64_t now_ns);

/* replies.c: what comes from the venue. */

/* Returns whether there is a fate for the strategy. */
bool gateway_on_reply(struct gateway *gateway, const unsigned char *bytes, size_t size,
                      struct fate *fate);

/* A new connection begins by replaying the replies that this process has not seen. It has finished
 * when is_sure, and is likely to have when not. A link without a replay has finished at once.
 */
void gateway_on_login(struct gateway *gateway);
void gateway_on_replay_end(struct gateway *gateway, bool is_sure);
void gateway_on_cut(struct gateway *gateway, const char *reason);

/* For replies.c. False if the port did not take it. */
bool gateway_send_cancel(struct gateway *gateway, uint64_t id, const char *symbol);

#endif
