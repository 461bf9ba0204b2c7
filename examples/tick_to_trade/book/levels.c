#include "book/levels.h"

/* Books are numbered in the order of their first level or trade, as the rows of market_print(). */
static void list(struct market *market, struct book *book, struct market_event *event)
{
    event->book = book;
    if (HP_LIKELY(book->listed))
        return;
    book->listed = true;
    book->locate = ++market->last_locate;
    market->book_by_locate[book->locate] = book->index + 1;
}

static bool fits(struct market *market, struct book *book, int64_t price, uint32_t shares,
                 struct market_event *event)
{
    if (HP_LIKELY(price >= 0 && price <= UINT32_MAX))
        return true;
    if (shares && !(book->halts & OVERPRICED)) {
        event->halt_changed = true;
        book->halts |= OVERPRICED;
        market->overpriced++;
    }
    return false;
}

static void stage(struct market *market, struct book *book, struct staged item,
                  struct market_event *event)
{
    struct staged *room = hp_pool_get(&market->staged);
    struct staged *latest = market_staged_at(market, book->staged);
    if (HP_UNLIKELY(!room)) {
        market->exhausted = "--max-orders";
        return;
    }
    *room = item;
    book->staged = (uint32_t)hp_pool_index(&market->staged, room) + 1;
    room->next = latest ? latest->next : book->staged;
    if (latest)
        latest->next = book->staged;
    event->side = item.side;
    event->added = (struct order_change){0, item.price, item.shares};
}

void market_stage_level(struct market *market, struct book *book, enum side side, int64_t price,
                        uint32_t shares, bool ends_event, struct market_event *event)
{
    list(market, book, event);
    book->is_mid_event = !ends_event;
    event->staging = ends_event ? STAGED_LAST_LEVEL : STAGED_LEVEL;
    if (fits(market, book, price, shares, event))
        stage(market, book, (struct staged){0, (uint32_t)price, shares, .side = (uint8_t)side},
              event);
}

void market_stage_trade(struct market *market, struct book *book, int64_t price, uint32_t shares,
                        uint64_t match, struct market_event *event)
{
    list(market, book, event);
    book->volume += shares;
    if (!fits(market, book, price, shares, event) || !shares)
        return;
    event->staging = STAGED_TRADE;
    stage(market, book, (struct staged){match, (uint32_t)price, shares, .is_trade = true}, event);
}

void market_note_cross(struct market *market, struct book *book, int64_t price, uint32_t shares,
                       struct market_event *event)
{
    list(market, book, event);
    book->volume += shares;
    event->crossed = fits(market, book, price, shares, event) && shares;
    book->cross_price = event->crossed ? (uint32_t)price : book->cross_price;
}

void market_drop_staged(struct market *market, struct book *book)
{
    struct staged *latest = market_staged_at(market, book->staged);
    for (struct staged *item = market_next_staged(market, book, NULL); item;) {
        struct staged *next = item == latest ? NULL : market_staged_at(market, item->next);
        hp_pool_put(&market->staged, item);
        item = next;
    }
    book->staged = 0;
}

void market_set_level(struct market *market, struct book *book, enum side side, uint32_t price,
                      uint32_t shares)
{
    uint32_t before = (uint32_t)book_shares_at(book, side, price);
    int32_t key = key_of(side, price);
    if (shares > before && !has_room(market, 0))
        return;
    if (shares > before)
        side_add(&book->sides[side], &market->pages, key, shares - before);
    else if (shares < before)
        side_subtract(&book->sides[side], &market->pages, key, before - shares);
    book->orders += (uint32_t)(!!shares - !!before);
}
