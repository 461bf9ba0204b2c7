/* Follows each trade: buys after a print at or above the middle, sells after one below it.
 * It is here to be simple and to fire often, not to make money.
 */
#include "strategies/strategy.h"

bool strategy_decide(const struct strategy *strategy, const struct market_event *event,
                     struct order *order)
{
    if (HP_LIKELY(!event->print_shares) || event->print_shares < strategy->min_print_shares)
        return false;

    const struct book *book = event->book;
    uint64_t bid = best_price(book, BID);
    uint64_t ask = best_price(book, ASK);
    if (book->halts || !bid || !ask || !event->print_price || event->print_price > OUCH_MAX_PRICE)
        return false;

    order->side = 2 * (uint64_t)event->print_price >= bid + ask ? 'B' : 'S';
    order->shares = (uint32_t)strategy->order_shares;
    order->price = event->print_price;
    order->time_in_force_s = (uint32_t)strategy->time_in_force_s;
    return true;
}
