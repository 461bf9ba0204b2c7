/* What a venue's decoder calls to change the market. All of it is hot, and the usual
 * cases are inline, which saves a tenth of their time.
 *
 * Each call fills in an event, which starts out zeroed. A call that would pass a capacity changes
 * no book and sets market->exhausted; make no more calls after that.
 */
#ifndef UPDATE_H
#define UPDATE_H

#include "book/market.h"
#include "book/side.h"

/* For a locate that market_book_of() does not know. symbol is NULL if the message has none. Returns
 * NULL for a symbol that is not watched, and at the capacity.
 */
struct book *market_open_book(struct market *market, uint16_t locate, const char *symbol);

/* For a feed with no locates, and a symbol that market_find() does not know. It returns NULL as the
 * call above does, and for a symbol that is blank.
 */
struct book *market_open_named(struct market *market, const char *symbol);

void market_give_name(struct market *market, struct book *book, const char *symbol,
                      struct market_event *event);

/* Only the first symbol that is not blank counts. */
static inline void market_name(struct market *market, struct book *book, const char *symbol,
                               struct market_event *event)
{
    if (HP_UNLIKELY(!book->named))
        market_give_name(market, book, symbol, event);
}

/* Sets or clears one bit of book->halts. */
void market_halt(struct market *market, struct book *book, const char *symbol, uint8_t reason,
                 bool halted, struct market_event *event);

/* Whether that many messages are sure to reach no capacity of orders or pages. */
static inline bool market_has_room_for(const struct market *market, size_t messages)
{
    return market->orders.count + messages <= market->capacities.orders &&
           hp_pool_in_use(&market->pages) + messages * LADDER_SPARE_PAGES <
               market->capacities.pages;
}

/* Needs a locate that has a book, which it does not read. */
static inline bool market_rests_elsewhere(const struct market *market, uint64_t reference,
                                          uint16_t locate)
{
    struct order_place place = order_find(&market->orders, reference);
    return place.bucket && place.bucket->books[place.at] != market->book_by_locate[locate] - 1;
}

/* Asked before anything changes, so that a message is applied whole or not at all. */
static inline bool has_room(struct market *market, size_t new_orders)
{
    if (HP_UNLIKELY(market->orders.count + new_orders > market->capacities.orders))
        market->exhausted = "--max-orders";
    else if (HP_UNLIKELY(hp_pool_in_use(&market->pages) >= market->capacities.pages))
        market->exhausted = "--max-pages";
    else
        return true;
    return false;
}

static inline enum side side_at(struct order_place place)
{
    return place.bucket->sides[place.at] & ASK;
}

/* These two note the order in the event, and return whether the top of the book changed. */

static ALWAYS_INLINE bool rest_order(struct market *market, struct book *book,
                                     struct order_bucket *home, enum side side,
                                     struct order_change order, struct market_event *event)
{
    int32_t key = key_of(side, order.price);
    struct order_place place = order_insert(&market->orders, home);
    place.bucket->references[place.at] = order.reference;
    place.bucket->keys[place.at] = key;
    place.bucket->shares[place.at] = order.shares;
    place.bucket->books[place.at] = (uint16_t)book->index;
    place.bucket->sides[place.at] = (uint8_t)side;
    book->orders++;
    event->side = (uint8_t)side;
    event->added = order;
    event->is_unseen = false;
    return side_add(&book->sides[side], &market->pages, key, order.shares);
}

static ALWAYS_INLINE bool reduce_order(struct market *market, struct book *book,
                                       struct order_place place, uint32_t shares,
                                       struct market_event *event)
{
    uint32_t *resting = &place.bucket->shares[place.at];
    enum side side = side_at(place);
    int32_t key = place.bucket->keys[place.at];
    shares = shares < *resting ? shares : *resting;
    bool is_removed = !(*resting -= shares);
    event->side = (uint8_t)side;
    event->is_removed = is_removed;
    event->reduced =
        (struct order_change){place.bucket->references[place.at], price_of(side, key), shares};
    if (HP_LIKELY(is_removed))
        order_remove(&market->orders, place);
    if (HP_UNLIKELY(place.bucket->sides[place.at] & CONCEALED)) {
        event->was_concealed = event->is_unseen = true;
        return false;
    }
    book->orders -= is_removed;
    return side_subtract(&book->sides[side], &market->pages, key, shares);
}

/* An order of no shares, or with a reference that is in use, is counted and ignored. */
static ALWAYS_INLINE void market_add(struct market *market, struct book *book, uint64_t reference,
                                     enum side side, uint32_t price, uint32_t shares,
                                     struct market_event *event)
{
    struct order_place place = order_find(&market->orders, reference);
    if (HP_UNLIKELY(place.bucket || !shares))
        market->ignored_adds++;
    else if (has_room(market, 1))
        book->top_changes += event->top_changed = rest_order(
            market, book, place.home, side, (struct order_change){reference, price, shares}, event);
}

/* These two act on the order's own book. An unknown reference is counted and ignored. */

/* Takes up to that many shares off an order. */
static ALWAYS_INLINE void market_reduce(struct market *market, uint64_t reference, uint32_t shares,
                                        struct market_event *event)
{
    struct order_place place = order_find(&market->orders, reference);
    if (HP_UNLIKELY(!place.bucket)) {
        market->unknown_references++;
        return;
    }
    struct book *book = hp_pool_at(&market->books, place.bucket->books[place.at]);
    event->book = book;
    book->top_changes += event->top_changed = reduce_order(market, book, place, shares, event);
}

static inline void market_replace(struct market *market, uint64_t reference, uint64_t new_reference,
                                  uint32_t price, uint32_t shares, struct market_event *event)
{
    struct order_place place = order_find(&market->orders, reference);
    if (HP_UNLIKELY(!place.bucket)) {
        market->unknown_references++;
        return;
    }
    if (!has_room(market, 0))
        return;
    struct book *book = hp_pool_at(&market->books, place.bucket->books[place.at]);
    enum side side = side_at(place);
    struct level before = {best_price(book, side), best_shares(book, side)};
    reduce_order(market, book, place, UINT32_MAX, event);
    place = order_find(&market->orders, new_reference);
    if (HP_UNLIKELY(place.bucket || !shares))
        market->ignored_adds++;
    else
        rest_order(market, book, place.home, side,
                   (struct order_change){new_reference, price, shares}, event);
    event->book = book;
    book->top_changes += event->top_changed =
        best_price(book, side) != before.price || best_shares(book, side) != before.shares;
}

/* A trade on the continuous book that event->book names. */
static inline void market_note_print(uint32_t price, uint32_t shares, uint64_t match,
                                     struct market_event *event)
{
    struct book *book = (struct book *)event->book;
    event->match = match;
    event->older_price = book->prior_price;
    book->prior_price = book->last_price;
    book->last_price = event->print_price = price;
    event->print_shares = shares;
}

#endif
