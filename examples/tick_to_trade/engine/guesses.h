/* Keeps our own orders and executions from the strategy where the replies do not name them: on a
 * feed of price levels, or with an order protocol that knows nothing of the feed. All hot.
 *
 * Shares that appear at the side and price of an order of ours, which the feed has not shown yet,
 * are taken to be that order. Trades are matched with our fills by price and size. A wrong guess
 * hides another's shares in place of ours, and is put right within a second.
 */
#ifndef GUESSES_H
#define GUESSES_H

#include "engine/own.h"

#define MAX_GUESSES (MAX_OPEN_ORDERS + 1024)
#define MAX_UNMATCHED 512
#define MAX_LOOKALIKES 256

/* One version of an order: a replacement has another. */
struct guess {
    order_handle handle; /* 0 for a free place */
    uint64_t id, symbol;
    uint64_t number; /* of its request, counted as struct own's end is */
    uint64_t
        reference; /* of the feed's order that is concealed for it, while it has shown shares */
    uint64_t taking_ns; /* until then, trades on its arrival may still be reported */
    uint64_t due_ns;    /* when to stop waiting for the feed to agree with the replies */
    uint32_t price;
    uint32_t open;  /* by the replies */
    uint32_t owed;  /* that the feed is still to show */
    uint32_t shown; /* that are kept out of the book */
    uint16_t next;  /* in its symbol's chain, or among the free: an index plus one */
    uint8_t side;
    bool may_rest, is_answered, is_leaving, was_shown;
};

struct guesses {
    uint64_t now_ns, due_ns; /* due_ns is the earliest at which anything is due */
    uint16_t first_free, used_places;
    uint16_t chains[OWN_CHAINS];
    struct guess items[MAX_GUESSES];

    /* Shares of our fills that the feed has not shown, or if negative, that no reply has named. */
    size_t unmatched_count;
    struct unmatched {
        uint64_t symbol, due_ns;
        uint32_t price;
        int32_t shares;
    } unmatched[MAX_UNMATCHED];

    /* The references of the latest orders that could have been ours, and were left in the book. */
    uint64_t lookalike_count, lookalikes[MAX_LOOKALIKES];

    struct own_held held[OWN_HELD]; /* trades, oldest first */
};

void guesses_hear(struct own *own, const struct order_news *news, uint64_t now_ns);

/* For a feed of levels, at the end of an event: first each trade, and then each level. The first
 * returns whether the strategy may see the trade now, and the second the shares that are not ours.
 */
bool guesses_pass_trade(struct own *own, const struct book *book, const struct staged *trade,
                        const struct tick *tick);
uint32_t guesses_others_shares(struct own *own, const struct book *book,
                               const struct staged *level);

/* As own_poll() and own_release(). */
bool guesses_poll(struct own *own, uint64_t now_ns);
void guesses_release(struct own *own, own_teller tell, void *listener);

#endif
