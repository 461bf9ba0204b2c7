/* Positions and open orders, as the venue's replies tell them.
 *
 * An order is open from when it is sent until the venue says otherwise, so a lost reply errs on the
 * safe side. Positions go by symbol, since a restart learns of them before it has any book.
 */
#ifndef ACCOUNT_H
#define ACCOUNT_H

#include "orders/fills.h"
#include "orders/ledger.h"
#include "orders/messages.h"

#include <string.h>

#define MAX_OPEN_ORDERS 4096

struct open_order {
    order_handle handle; /* 0 for a free place */
    uint64_t id;
    uint64_t next_id;        /* of a replacement that is on its way, or 0 */
    const struct book *book; /* NULL if an earlier run placed it */
    struct holding *holding;
    uint32_t shares;
    uint32_t extra_shares; /* what that replacement may add */
    uint32_t price, time_in_force_s;
    uint32_t filled, prevented;
    uint16_t next; /* in its bucket, or among the free: an index plus one */
    uint8_t side;
    bool is_short, is_accepted;
    bool is_unwanted, cancel_is_sent;
};

struct account {
    /* A symbol's holding lies at its book's index, so that it can be fetched along with the book.
     * One that a reply names before it has a book lies in the second half.
     */
    struct holding *holdings;
    uint32_t symbols, early_count;
    uint32_t *by_symbol; /* hashed; an index plus one, or 0 */
    uint32_t symbol_mask;
    uint32_t open_count, peak_open_count;
    uint16_t first_free;
    uint64_t handles; /* how many have been given out */
    struct open_order *orders;
    uint16_t *buckets; /* by id */
    struct fills fills;
    struct ledger ledger;
    uint64_t highest_id; /* that a reply has named */
    uint64_t accepts, replaces, cancels, rejects, repeated_fills, changed_fills;
    uint64_t shares_bought, shares_sold;
};

/* It remembers at least kept_fills fills. */
size_t account_footprint(size_t symbols, size_t kept_fills);
int account_init(struct account *account, struct hp_arena *arena, size_t symbols, size_t kept_fills,
                 struct hp_error *err);

/* All hot. */

/* book may be NULL. Returns NULL for a symbol of zeros, or past the capacity for symbols. */
struct holding *account_find_or_add(struct account *account, const char *symbol,
                                    const struct book *book);

static inline struct holding *account_holding(struct account *account, const struct book *book)
{
    struct holding *usual = &account->holdings[book->index];
    return HP_LIKELY(book->symbol[0] && !memcmp(usual->symbol, book->symbol, SYMBOL_BYTES))
               ? usual
               : account_find_or_add(account, book->symbol, book);
}

/* Values the position in this symbol, if there is one, as ledger_mark() does. */
static inline void account_mark(struct account *account, const struct book *book,
                                uint32_t traded_price)
{
    struct holding *holding = account->ledger.positions ? account_holding(account, book) : NULL;
    if (holding && holding->position)
        ledger_mark(&account->ledger, holding, book, traded_price);
}

/* The handle that account_open() will give out next. */
static inline order_handle account_next_handle(const struct account *account)
{
    return (account->handles + 1) * MAX_OPEN_ORDERS + account->first_free - 1;
}

/* NULL once the order is closed. */
static inline struct open_order *account_order(const struct account *account, order_handle handle)
{
    struct open_order *order = &account->orders[handle % MAX_OPEN_ORDERS];
    return handle && order->handle == handle ? order : NULL;
}

/* By its present id. NULL if no such order is open. */
struct open_order *account_find(const struct account *account, uint64_t id);

/* Needs open_count < MAX_OPEN_ORDERS. */
struct open_order *account_open(struct account *account, struct holding *holding,
                                const struct book *book, const struct order *order);
void account_note_replace(struct open_order *open, const struct order *replacement);

/* Before it is booked: gives a reply the symbol and side of its order, where it has none. */
void account_describe(const struct account *account, struct reply *reply);

enum booking {
    BOOKED,         /* and the fate is filled in */
    BOOKED_NOTHING, /* it changed nothing that a strategy knows of */
    BOOKED_FOREIGN, /* an order that this process did not send; it is now open, and unwanted */
    BOOKED_OVERFILL,
    NOT_BOOKED, /* about an order or a fill that is unknown, or there is no room */
};
enum booking account_book(struct account *account, const struct reply *reply, struct fate *fate);

/* Once a new connection has replayed every reply: what has had none never reached the venue. */
void account_forget_unanswered(struct account *account);

#endif
