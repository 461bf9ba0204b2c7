/* What the decoder of a feed of price levels calls to change the market. All hot.
 *
 * One event, such as a sweep, may change several levels of a book, and its trades may come first.
 * So updates and trades are only staged, and nobody sees a book halfway through an event. Whoever
 * drives the decoder takes them at the event's last update. A trade with a hidden order has no
 * update, so at the end of each packet it also takes those of the books that are not mid-event.
 */
#ifndef LEVELS_H
#define LEVELS_H

#include "book/update.h"

/* Opens the book if need be, halted for these reasons. NULL for a symbol that is not watched, and
 * at the capacity.
 */
static inline struct book *market_book_named(struct market *market, const char *symbol,
                                             uint8_t halts)
{
    struct book *book = (struct book *)market_find(market, symbol);
    if (HP_LIKELY(book))
        return book;
    market->has_levels = true;
    if ((book = market_open_named(market, symbol)))
        book->halts = halts;
    return book;
}

/* shares is the level's new total. A price that does not fit makes the book OVERPRICED. */
void market_stage_level(struct market *market, struct book *book, enum side side, int64_t price,
                        uint32_t shares, bool ends_event, struct market_event *event);

/* Both count towards the volume at once. A cross is not staged. */
void market_stage_trade(struct market *market, struct book *book, int64_t price, uint32_t shares,
                        uint64_t match, struct market_event *event);
void market_note_cross(struct market *market, struct book *book, int64_t price, uint32_t shares,
                       struct market_event *event);

static inline struct staged *market_staged_at(const struct market *market, uint32_t link)
{
    return link ? hp_pool_at(&market->staged, link - 1) : NULL;
}

/* The one after that item, or with NULL the earliest. NULL after the latest. */
static inline struct staged *market_next_staged(const struct market *market,
                                                const struct book *book, const struct staged *after)
{
    const struct staged *latest = market_staged_at(market, book->staged);
    return !latest || after == latest ? NULL
                                      : market_staged_at(market, (after ? after : latest)->next);
}

#define FOR_EACH_STAGED(item, market, book)                                                        \
    for (struct staged * (item) = NULL; ((item) = market_next_staged(market, book, item));)

void market_drop_staged(struct market *market, struct book *book);

/* Changes the book at once. The caller counts any change of the top. */
void market_set_level(struct market *market, struct book *book, enum side side, uint32_t price,
                      uint32_t shares);

/* The best prices and sizes, to tell whether an event has changed them. */
struct top {
    struct level sides[2];
};

static inline struct top top_of(const struct book *book)
{
    return (struct top){{{best_price(book, BID), best_shares(book, BID)},
                         {best_price(book, ASK), best_shares(book, ASK)}}};
}

/* Counts the change, if there is one. */
static inline bool market_note_top(struct book *book, struct top before)
{
    struct top now = top_of(book);
    bool has_changed = false;
    for (enum side side = BID; side <= ASK; side++)
        has_changed |= now.sides[side].price != before.sides[side].price ||
                       now.sides[side].shares != before.sides[side].shares;
    book->top_changes += has_changed;
    return has_changed;
}

#endif
