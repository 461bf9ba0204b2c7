#include "orders/ledger.h"

/* The sums hold $900 trillion. Only a venue that lies can pass that, and then they wrap round. */
__extension__ typedef __int128 wide;

static wide magnitude(wide value)
{
    return value < 0 ? -value : value;
}

static void add(int64_t *sum, wide amount)
{
    *sum = (int64_t)(*sum + amount);
}

/* Adds the holding to the totals, or with a sign of -1 takes it out of them. */
static void count(struct ledger *ledger, const struct holding *holding, int sign)
{
    wide value = (wide)holding->position * holding->mark;
    add(&ledger->cash, (wide)sign * holding->cash);
    add(&ledger->cost, (wide)sign * holding->cost);
    add(&ledger->value, sign * value);
    add(&ledger->exposure, sign * magnitude(value));
    add(&ledger->shares, sign * magnitude(holding->position));
    ledger->positions += (uint32_t)(holding->position ? sign : 0);
}

static void book(struct ledger *ledger, struct holding *holding, int64_t shares, uint32_t price,
                 wide cost)
{
    count(ledger, holding, -1);
    holding->mark = holding->position ? holding->mark : price;
    holding->position += shares;
    add(&holding->cash, -(wide)shares * price);
    holding->cost = (int64_t)cost;
    count(ledger, holding, 1);
}

int64_t ledger_trade(struct ledger *ledger, struct holding *holding, int64_t shares, uint32_t price)
{
    wide before = holding->position, after = before + shares, cost = holding->cost;
    if (before * after <= 0)
        book(ledger, holding, shares, price, after * price);
    else if (magnitude(after) > magnitude(before))
        book(ledger, holding, shares, price, cost + (wide)shares * price);
    else
        book(ledger, holding, shares, price, cost * after / before);
    return (int64_t)(holding->cost - cost);
}

/* Cash and profit come out exact. The cost does too, unless the position has been reduced since. */
void ledger_undo(struct ledger *ledger, struct holding *holding, int64_t shares, uint32_t price,
                 int64_t cost_change)
{
    wide after = holding->position - shares, cost = (wide)holding->cost - cost_change;
    book(ledger, holding, -shares, price, cost * after > 0 ? cost : after * price);
}

void ledger_mark(struct ledger *ledger, struct holding *holding, const struct book *book,
                 uint32_t traded_price)
{
    int64_t bid = best_price(book, BID), ask = best_price(book, ASK);
    uint32_t mark = bid && ask && 10 * magnitude(ask - bid) <= bid ? (uint32_t)((bid + ask) / 2)
                    : traded_price                                 ? traded_price
                                                                   : holding->mark;
    wide change = (wide)holding->position * ((int64_t)mark - holding->mark);
    add(&ledger->value, change);
    add(&ledger->exposure, holding->position < 0 ? -change : change);
    holding->mark = mark;
}

int64_t ledger_profit(const struct ledger *ledger)
{
    return (int64_t)((wide)ledger->cash + ledger->value);
}

int64_t holding_profit(const struct holding *holding)
{
    return (int64_t)(holding->cash + (wide)holding->position * holding->mark);
}
