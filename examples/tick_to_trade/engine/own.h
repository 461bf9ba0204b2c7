/* Keeps our own orders and executions out of the books and trades that a strategy sees.
 *
 * The venue's replies name them: an order by its reference, and an execution by its match number.
 * The feed can be quicker than the reply, though. So while a request of ours is unanswered, any
 * order or trade that could be its result is held back, and is let go if it proves to be another's.
 * Where the replies name nothing, guesses.h does the work.
 */
#ifndef OWN_H
#define OWN_H

#include "book/market.h"
#include "orders/gateway.h"

#define OWN_REQUESTS 2048
#define OWN_CHAINS 1024
#define OWN_HELD 512
#define RECENT_BUCKETS 1024
#define RECENT_WAYS 8

/* The latest few thousand numbers that were added. */
struct recent {
    uint64_t buckets[RECENT_BUCKETS][RECENT_WAYS];
};

/* A request whose results the feed may still show before the replies do. */
struct own_request {
    order_handle handle; /* 0 once it is settled */
    uint64_t id, symbol, reference;
    uint64_t until_ns;      /* when to stop waiting for the feed to show it */
    uint64_t number, older; /* its own, and that of the request before it in its chain */
    uint32_t price, shares;
    uint32_t open_shares;  /* by the replies */
    uint32_t shown_shares; /* with which the feed added it */
    uint8_t side;
    bool may_rest, is_accepted;
};

struct own_held {
    enum {
        HELD_ORDER,
        HELD_PRINT,
        HELD_TOP, /* nothing is in doubt, but the strategy has not heard of a change to the top */
    } kind;
    uint8_t side; /* of the order that rested */
    const struct book *book;
    uint64_t reference, match;
    uint32_t price, shares;
    uint64_t requests_end; /* no request from this number on can have caused it */
    struct tick tick;      /* of a print */
    bool is_at_top;        /* it changed the top of the book */
    bool exceeds_others;   /* it traded more than the others showed at its price */
};

struct own_tables {
    struct recent references, matches;
    struct own_request requests[OWN_REQUESTS]; /* by number, from 1 */
    uint64_t newest[OWN_CHAINS];               /* by symbol */
    struct own_held held[OWN_HELD];            /* oldest first */
};

struct own {
    struct market *market;
    struct own_tables *tables; /* either these */
    struct guesses *guesses;   /* or these */
    bool has_rested;           /* an order of ours may ever have been in the book */
    bool has_news;             /* something that is held may now be let go */
    size_t unsettled;          /* requests */
    size_t unseen;             /* executions that the replies have named and the feed has not */
    size_t held_count;
    uint64_t first, end;     /* the numbers of the requests that are kept */
    uint64_t orders, prints; /* that were left out */
    uint64_t overflows;      /* times that something could not be held back */
};

size_t own_footprint(bool must_guess);
int own_init(struct own *own, struct hp_arena *arena, struct market *market, bool must_guess,
             struct hp_error *err);

/* Gets an event, with the tick of a print or else NULL. It may send orders. */
typedef void (*own_teller)(void *listener, const struct market_event *event,
                           const struct tick *tick);

/* The rest are hot. */

/* The gateway's tell(), with a struct own as its listener. */
void own_hear(void *listener, const struct order_news *news, uint64_t now_ns);

void own_screen_add(struct own *own, struct market_event *event);
void own_screen_print(struct own *own, struct market_event *event, const struct tick *tick);
void guesses_screen(struct own *own, struct market_event *event, const struct tick *tick);

/* After each message: takes what is ours, or may be, out of the book and the event. */
static inline void own_screen(struct own *own, struct market_event *event, const struct tick *tick)
{
    if (HP_UNLIKELY(own->guesses)) {
        guesses_screen(own, event, tick);
        return;
    }
    if (own->has_rested && event->added.shares)
        own_screen_add(own, event);
    if (event->print_shares && (own->unsettled | own->unseen | own->held_count | own->has_rested))
        own_screen_print(own, event, tick);
}

/* Stops waiting for orders that the feed has not shown. Returns whether own_release() has work to
 * do. */
bool own_poll(struct own *own, uint64_t now_ns);

/* Puts back in the books whatever has proved to be another's, and calls tell for each. */
void own_release(struct own *own, own_teller tell, void *listener);

#endif
