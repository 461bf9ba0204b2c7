/* On a feed of levels: applies each event to its book once it is complete, and tells of it. */
#include "book/levels.h"
#include "engine/feed_handler.h"
#include "engine/guesses.h"

static void tell(struct feed_handler *handler, const struct market_event *event)
{
    handler->tick.is_closed = handler->market.closed;
    handler->tick.is_after_hours = handler->market.after_hours;
    handler->on_event(handler->listener, event, &handler->tick);
}

/* Returns whether a strategy that wants depth has a change to hear of. A trade that the strategy
 * may not see is left with no shares. */
static bool apply_levels(struct feed_handler *handler, struct book *book)
{
    struct market *market = &handler->market;
    struct own *own = &handler->own;
    bool has_any = false;
    FOR_EACH_STAGED(item, market, book) {
        if (item->is_trade && own->guesses &&
            !guesses_pass_trade(own, book, item, &handler->tick)) {
            book->volume -= item->shares;
            item->shares = 0;
        }
    }
    FOR_EACH_STAGED(item, market, book) {
        if (item->is_trade)
            continue;
        uint32_t shares = own->guesses ? guesses_others_shares(own, book, item) : item->shares;
        has_any |= handler->wants_depth && shares != book_shares_at(book, item->side, item->price);
        market_set_level(market, book, item->side, item->price, shares);
    }
    return has_any;
}

static void finish_event(struct feed_handler *handler, struct book *book)
{
    struct top before = top_of(book);
    bool has_depth_change = apply_levels(handler, book);
    const struct market_event change = {book, .top_changed = market_note_top(book, before)};
    FOR_EACH_STAGED(item, &handler->market, book) {
        struct market_event print = {.book = book};
        if (item->is_trade && item->shares && !handler->market.exhausted) {
            market_note_print(item->price, item->shares, item->match, &print);
            tell(handler, &print);
        }
    }
    market_drop_staged(&handler->market, book);
    if ((change.top_changed || has_depth_change) && !handler->market.exhausted)
        tell(handler, &change);
}

void feed_handler_tell_trades(struct feed_handler *handler)
{
    for (size_t i = 0; i < handler->traded_count; i++)
        if (handler->traded[i]->staged && !handler->traded[i]->is_mid_event)
            finish_event(handler, handler->traded[i]);
    handler->traded_count = 0;
}

void feed_handler_on_staged(struct feed_handler *handler, const struct market_event *event)
{
    struct book *book = (struct book *)event->book;
    if (HP_UNLIKELY(event->halt_changed))
        tell(handler, &(struct market_event){book, .halt_changed = true});
    if (event->staging == STAGED_LAST_LEVEL)
        finish_event(handler, book);
    if (event->staging != STAGED_TRADE)
        return;
    if (handler->traded_count == MAX_TRADED_BOOKS)
        feed_handler_tell_trades(handler);
    handler->traded[handler->traded_count++] = book;
}
