/* What a venue's decoder calls to change the market. All of it is hot.
 *
 * Each call fills in an event, which starts out zeroed. A call that would pass a capacity changes
 * no book and sets market->exhausted; make no more calls after that.
 */
#ifndef UPDATE_H
#define UPDATE_H

#include "book/market.h"

HP_BEGIN_DECLS

struct book *market_open_book(struct market *market, uint16_t locate, const char *symbol);

/* A message's book, which is opened if the locate is new. symbol is NULL if the message has none.
 * Returns NULL for a symbol that is not watched, and at the capacity.
 */
static inline struct book *market_locate(struct market *market, uint16_t locate, const char *symbol)
{
    struct book *book = (struct book *)market_book_of(market, locate);
    return HP_LIKELY(book) ? book : market_open_book(market, locate, symbol);
}

/* Only the first symbol that is not blank counts. */
void market_name(struct market *market, struct book *book, const char *symbol,
                 struct market_event *event);

/* Sets or clears one bit of book->halts. */
void market_halt(struct market *market, struct book *book, const char *symbol, uint8_t reason,
                 bool halted, struct market_event *event);

/* An order of no shares, or with a reference that is in use, is counted and ignored. */
void market_add(struct market *market, struct book *book, uint64_t reference, enum side side,
                uint32_t price, uint32_t shares, struct market_event *event);

/* These two act on the order's own book. An unknown reference is counted and ignored. */

/* Takes up to that many shares off an order, and returns its price. */
uint32_t market_reduce(struct market *market, uint64_t reference, uint32_t shares,
                       struct market_event *event);
void market_replace(struct market *market, uint64_t reference, uint64_t new_reference,
                    uint32_t price, uint32_t shares, struct market_event *event);

/* A trade on the continuous book that event->book names. */
static inline void market_note_print(uint32_t price, uint32_t shares, struct market_event *event)
{
    struct book *book = (struct book *)event->book;
    book->prior_price = book->last_price;
    book->last_price = event->print_price = price;
    event->print_shares = shares;
}

/* Starts to fetch an order's place and a locate's book, and waits for neither. */
static inline void market_prefetch(const struct market *market, uint16_t locate, uint64_t reference)
{
    __builtin_prefetch(&market->resting.index[resting_hash(reference) >> market->resting.shift]);
    __builtin_prefetch(&market->book_by_locate[locate]);
}

HP_END_DECLS

#endif
