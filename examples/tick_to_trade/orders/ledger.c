#include "orders/ledger.h"

/* The sums hold $900 trillion. Only a venue that lies can pass that, and then they wrap round. */
__extension__ typedef __int128 wide;

_Static_assert(sizeof(struct holding) == (size_t)2 * HP_CACHE_LINE_BYTES, "holdings stay aligned");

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
    ledger_update_gross(ledger, holding);
}

/* The day begins as if the position had been bought at this price. */
static void value_carried(struct ledger *ledger, struct holding *holding, int64_t shares, wide cost,
                          uint32_t price)
{
    count(ledger, holding, -1);
    holding->position = shares;
    holding->mark = price;
    holding->cash = (int64_t)(-(wide)shares * price);
    holding->cost = (int64_t)(cost ? cost : (wide)shares * price);
    count(ledger, holding, 1);
    ledger_update_gross(ledger, holding);
}

void ledger_carry(struct ledger *ledger, struct holding *holding, const struct position *position)
{
    for (enum side side = BID; side <= ASK; side++) {
        holding->open[side] += position->doubts[side];
        holding->open_value[side] += (uint64_t)position->doubts[side] * position->doubt_price;
    }
    ledger_update_gross(ledger, holding);
    if (!position->shares)
        return;
    uint32_t price = position->opening_price;
    holding->opening_price = price;
    holding->awaits_opening_price = !price;
    value_carried(ledger, holding, position->shares, position->cost,
                  price ? price : (uint32_t)((wide)position->cost / position->shares));
}

HP_COLD static void take_opening_price(struct ledger *ledger, struct holding *holding,
                                       uint32_t price)
{
    holding->opening_price = price;
    ledger->unvalued -= holding->is_unvalued;
    holding->awaits_opening_price = holding->is_unvalued = false;
    holding->priced_before = ledger->last_priced;
    ledger->last_priced = holding;
    value_carried(ledger, holding, holding->position, holding->cost, price);
}

int64_t ledger_trade(struct ledger *ledger, struct holding *holding, int64_t shares, uint32_t price)
{
    if (HP_UNLIKELY(holding->awaits_opening_price))
        take_opening_price(ledger, holding, price);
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
    int64_t bid = book ? best_price(book, BID) : 0, ask = book ? best_price(book, ASK) : 0;
    bool is_tight = bid && ask && 10 * magnitude(ask - bid) <= bid;
    uint32_t mark = is_tight ? (uint32_t)((bid + ask) / 2) : traded_price;
    if (HP_UNLIKELY(ledger->is_after_hours) && is_tight && holding->mark) {
        int64_t bounded = holding->mark < bid ? bid : holding->mark > ask ? ask : holding->mark;
        mark = traded_price ? traded_price : (uint32_t)bounded;
    }
    if (!mark && holding->awaits_opening_price && !holding->mark && !holding->is_unvalued) {
        holding->is_unvalued = true;
        ledger->unvalued++;
    }
    if (!mark)
        return;
    if (HP_UNLIKELY(holding->awaits_opening_price))
        take_opening_price(ledger, holding, mark);
    wide change = (wide)holding->position * ((int64_t)mark - holding->mark);
    add(&ledger->value, change);
    add(&ledger->exposure, holding->position < 0 ? -change : change);
    holding->mark = mark;
    ledger_update_gross(ledger, holding);
}

int64_t holding_profit(const struct holding *holding)
{
    return (int64_t)(holding->cash + (wide)holding->position * holding->mark);
}
