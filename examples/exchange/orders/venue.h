/* Answers OUCH requests. The matcher decides what fills, and a seeded draw what is rejected. The
 * replies are numbered and kept, so that a session can resume or start again. The feed is told of
 * the client's resting orders and executions.
 */
#ifndef EXCHANGE_VENUE_H
#define EXCHANGE_VENUE_H

#include "feed/deep_writer.h"
#include "offline/matcher.h"
#include "venues/nasdaq/ouch.h"

#define KEPT_REPLIES 262144
#define KEPT_ORDERS 65536 /* an order that is still live after so many more is cancelled */
#define KEPT_FILLS 64     /* that may yet be broken */
#define MAX_REPLY_BYTES 95

/* In the order of order_protocol_names. */
enum {
    VENUE_OUCH42,
    VENUE_OUCH50,
    VENUE_FIX42, /* these two are OUCH 4.2 behind fix_front.h */
    VENUE_FIX44
};

/* The client's references and match numbers count from here, far above those of any feed. */
#define FIRST_OWN_NUMBER (UINT64_C(1) << 48)

struct venue_options {
    int version;        /* one of those */
    double reject;      /* percent of orders */
    double rare;        /* percent of orders after which venue_stir() is called */
    uint64_t cut_after; /* drop the connection once, on this order; 0 for never */
};

struct venue_order {
    struct matched_order
        matched; /* the first member, so that the matcher's calls can find the rest */
    uint64_t reference;
    unsigned char id[OUCH_TOKEN_BYTES]; /* as it came, whatever the client makes them of */
    char symbol[SYMBOL_BYTES];
    unsigned char side;
    bool is_shown;          /* in the feed */
    uint32_t shown_shares;  /* in a feed of levels */
    uint32_t time_in_force; /* as it came */
    uint32_t shares, price;
    uint32_t done;  /* by its chain, as a replacement's shares count it */
    uint32_t place; /* among the live, while it has shares */
    uint64_t older; /* the number of the order before it in its bucket */
};

struct venue {
    struct venue_options options;
    const struct ouch_version *version;
    uint64_t random;
    uint64_t now_ns;
    struct matcher matcher;
    struct venue_order *replaced; /* by the order that is being entered, or NULL */

    /* Given each ITCH message about the client's orders, unless it is NULL. */
    void (*show)(void *feed, struct span message);
    void *feed;
    struct deep_writer *levels; /* if set, it is told in place of that */
    uint64_t feed_ns;           /* of the feed's latest message */

    struct venue_order *orders; /* by number, from 1 */
    uint64_t *newest;           /* of each bucket */
    uint32_t *live;             /* indexes into orders */
    uint64_t order_count;
    uint32_t live_count;
    uint32_t highest_number; /* OUCH 5.0's ids must rise */

    struct kept_reply {
        uint8_t size;
        unsigned char bytes[MAX_REPLY_BYTES];
    } * replies;
    uint64_t reply_count;
    struct venue_fill {
        struct venue_order order; /* its shares and price are the fill's */
        uint64_t match;
    } recent_fills[KEPT_FILLS];

    /* Told of each change of position or cash, unless it is NULL. */
    void (*on_trade)(const struct venue_order *order, int64_t shares, int64_t cash, bool is_fill);
    uint64_t repeats, accepts, replaces, fills, changed_fills, cancels, rejects, cancel_requests;
    uint64_t shares_bought, shares_sold;
    int64_t cash; /* the client's */
};

size_t venue_footprint(void);

/* The arena's memory must be zero. The market holds the feed without the client's orders. Call
 * venue_close() even after a failure.
 */
int venue_init(struct venue *venue, struct hp_arena *arena, const struct venue_options *options,
               const struct market *market, uint64_t seed, struct hp_error *err);
void venue_close(struct venue *venue);

/* After the market has taken a message, and the feed has been given it. */
void venue_on_feed(struct venue *venue, struct span message, const struct market_event *event);

/* Expires the orders whose seconds are up. */
void venue_on_time(struct venue *venue, uint64_t now_ns);

enum request_kind {
    UNKNOWN_REQUEST,
    ORDER_TAKEN, /* a new one or a replacement */
    ORDER_REJECTED,
    OTHER_REQUEST,
};

/* Takes a whole OUCH message, and only notes the replies. */
enum request_kind venue_request(struct venue *venue, struct span message, uint64_t now_ns);

/* By its id as it came. NULL if it is unknown, or no longer kept. */
struct venue_order *venue_find(const struct venue *venue, const unsigned char *id);

/* rare.c: does one of the things that a venue may do unasked, with each kind of reply in time. */
void venue_stir(struct venue *venue, uint64_t now_ns);

/* replies.c, for the calls above. */

/* Adds a reply with those of the order's fields that its type has, and returns its bytes. */
unsigned char *venue_reply(struct venue *venue, char type, const struct venue_order *order,
                           uint32_t shares, char code);
void venue_resize(struct venue *venue, struct venue_order *order, uint32_t shares);
void venue_trade(struct venue *venue, const struct venue_order *order, int64_t shares,
                 int64_t value, bool is_fill);
void venue_fill(struct venue *venue, struct venue_order *order, uint32_t shares, uint32_t price,
                char type);
void venue_cancel(struct venue *venue, struct venue_order *order, uint32_t shares, char reason);

/* shown.c: the feed's messages about an order. Each does nothing where there is nothing to show. */

void venue_show_add(struct venue *venue, struct venue_order *order);
void venue_show_cancel(struct venue *venue, struct venue_order *order, uint32_t shares);
void venue_show_fill(struct venue *venue, struct venue_order *order, const struct venue_fill *fill);

#endif
