/* The only way out for an order: it gets an id, passes the risk checks, and goes to the driver.
 *
 * The gateway sends no order until it knows the account. A halt is for good: from then on only
 * cancels leave, and they do so for every open order.
 */
#ifndef GATEWAY_H
#define GATEWAY_H

#include "orders/risk.h"

#include <hotpath/log.h>

/* A live driver's stamps of a packet. The engine only hands them on, to the orders that it causes.
 */
struct arrival {
    uint64_t received_ticks;
    uint64_t stamp_ns;
    uint16_t stamp_clock; /* an enum hp_stamp */
};

/* What the strategy is acting on. The engine sets it before each call of the strategy. */
struct tick {
    uint64_t sequence; /* of the feed's message; 0 for a timer or a reply */
    uint64_t now_ns;   /* the time of the input */
    uint64_t fresh_ns; /* the books have every packet that arrived before this time */
    bool is_stale;
    bool is_closed; /* system hours are over */
    struct arrival arrival;
};

/* These numbers are stored in files. */
enum sending {
    SENT,
    NOT_SENT,
    NOT_JOURNALED, /* and so not sent */
};

/* Whatever runs the engine: a live trader, a backtest or a replay. For an order or a replacement
 * the gateway calls now_ns() once, and then one of the other two. For a cancel it calls only
 * send().
 */
struct order_driver {
    uint64_t (*now_ns)(struct order_driver *driver); /* a fresh reading */
    enum sending (*send)(struct order_driver *driver, const struct order *order);
    void (*refused)(struct order_driver *driver, const struct order *order);
};

/* A request that has left or a reply that has come, for whoever looks for our orders in the feed.
 */
struct order_news {
    order_handle handle; /* 0 if the reply changed no open order of this run */
    uint64_t id;
    uint64_t reference;
    uint64_t match; /* of a new fill, or 0 */
    char symbol[SYMBOL_BYTES];
    uint32_t price;
    uint32_t shares; /* that are open */
    uint8_t side;
    bool may_rest, has_reference;
    enum {
        NEWS_SENT,
        NEWS_ACCEPTED,
        NEWS_REJECTED,
        NEWS_OTHER,
        NEWS_CAUGHT_UP, /* a request that has had no answer by now will get none */
    } kind;
};

enum gateway_phase {
    OFFLINE,
    REPLAYING,
    READY,
};

/* The reason to halt that is no fault. */
#define STOPPING "the trader is stopping"

struct gateway {
    struct tick tick;
    const char *halted; /* why */
    enum gateway_phase phase;
    bool day_is_over;
    bool is_unchecked; /* no risk check applies, as in the replay of a plain feed */
    const struct limits *limits;
    struct order_bounds bounds;
    struct order_driver *driver;
    void (*tell)(void *listener, const struct order_news *news, uint64_t now_ns); /* or NULL */
    void *listener;
    uint64_t next_id;
    struct rate rate;
    struct account account;

    struct hp_log *log;
    uint64_t orders_sent, orders_unsent, cancels_sent, unknown_replies, rehearsals;
    uint64_t recovered_orders; /* that an earlier run had left open */
    uint64_t verdicts[VERDICT_COUNT];
    uint64_t sweep_ns; /* when to send the cancels that are owed; 0 if none is */
    bool was_ready;
};

/* All hot. */

/* For strategies: strategy.h describes them. */
order_handle gateway_place(struct gateway *gateway, const struct book *book, enum side side,
                           uint32_t shares, uint32_t price, uint32_t time_in_force_s);
bool gateway_replace(struct gateway *gateway, order_handle handle, uint32_t shares, uint32_t price);
void gateway_cancel(struct gateway *gateway, order_handle handle);

/* Checks an order and changes nothing, to keep that code in the caches. Returns the order. */
struct order gateway_rehearse(struct gateway *gateway, const struct book *book);

/* The news of a request that is about to leave, or has just left. */
struct order_news gateway_news_of(const struct gateway *gateway, const struct order *order);

void gateway_halt(struct gateway *gateway, const char *reason);
void gateway_cancel_resting(struct gateway *gateway, const char *reason);

/* Sends the cancels that are owed, if it is time to. Returns whether it was. */
bool gateway_poll(struct gateway *gateway, uint64_t now_ns);

static inline uint64_t gateway_refusals(const struct gateway *gateway)
{
    uint64_t refusals = 0;
    for (int verdict = ALLOWED + 1; verdict < VERDICT_COUNT; verdict++)
        refusals += gateway->verdicts[verdict];
    return refusals;
}

/* replies.c: what comes from the venue. */

/* Returns whether there is a fate for the strategy. */
bool gateway_on_reply(struct gateway *gateway, const struct reply *reply, struct fate *fate);

/* A new connection begins by replaying the replies that this process has not seen. */
void gateway_on_login(struct gateway *gateway);
void gateway_on_caught_up(struct gateway *gateway);
void gateway_on_cut(struct gateway *gateway, const char *reason);

#endif
