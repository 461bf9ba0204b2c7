#include "orders/risk.h"
#include "common/units.h"

#define BPS 10000
#define TENTH_NS (NS_PER_S / 10)

/* For this long a trusted price binds even against a tight book. */
#define TRUST_S 5

const char *const verdict_names[] = {
    "allowed",    "halted",      "not_ready", "closed",   "stale",  "symbol_halted",
    "malformed",  "off_tick",    "size",      "notional", "collar", "position",
    "short_sale", "open_orders", "too_old",   "rate",
};

static uint64_t distance(uint64_t a, uint64_t b)
{
    return a > b ? a - b : b - a;
}

static bool is_near(uint64_t price, uint64_t anchor, uint64_t collar_bps)
{
    return distance(price, anchor) * BPS <= anchor * collar_bps;
}

/* The collar has two anchors, and a price needs at least one:
 * - the middle of the book, while the best bid and ask both lie within the collar of it;
 * - the trusted price: the latest cross, or print that was itself within the collar. It binds while
 *   it is fresh, and for as long as the book is no anchor.
 * So no print vouches for itself, in however many pieces it comes.
 */
static inline bool is_in_collar(uint64_t collar_bps, const struct book *book,
                                const struct holding *holding, uint64_t price, uint64_t now_ns)
{
    uint64_t bid = best_price(book, BID);
    uint64_t ask = best_price(book, ASK);
    bool is_tight = bid && ask && is_near(2 * bid, bid + ask, collar_bps);
    if (is_tight && !is_near(2 * price, bid + ask, collar_bps))
        return false;
    if (!holding->trusted_price)
        return is_tight;
    return is_near(price, holding->trusted_price, collar_bps) ||
           (is_tight && (uint32_t)(now_ns / NS_PER_S) - holding->trusted_s > TRUST_S);
}

void risk_note_cross(struct holding *holding, uint32_t price, uint64_t now_ns)
{
    holding->trusted_price = price;
    holding->trusted_s = (uint32_t)(now_ns / NS_PER_S);
}

void risk_note_print(const struct limits *limits, const struct book *book, struct holding *holding,
                     uint32_t price, uint64_t now_ns)
{
    if (price && is_in_collar(limits->collar_bps, book, holding, price, now_ns))
        risk_note_cross(holding, price, now_ns);
}

enum verdict risk_check(const struct limits *limits, const struct book *book,
                        const struct holding *holding, const struct order *order,
                        const struct open_order *replaced, uint64_t now_ns)
{
    uint64_t price = order->price;
    uint32_t kept = !replaced                          ? 0
                    : replaced->shares < order->shares ? replaced->shares
                                                       : order->shares;
    uint32_t added = order->shares - kept;
    /* Long for a purchase and short for a sale, were every open order on that side to fill. */
    int64_t worst = (order->side == BID ? holding->position : -holding->position) +
                    holding->open[order->side] + added;

    if (price >= PRICE_PER_DOLLAR && order->price % (uint32_t)limits->price_tick)
        return REFUSED_OFF_TICK;
    if (order->shares > limits->order_shares)
        return REFUSED_SIZE;
    if (order->shares * price > limits->order_dollars * PRICE_PER_DOLLAR)
        return REFUSED_NOTIONAL;
    if (!is_in_collar(limits->collar_bps, book, holding, price, now_ns))
        return REFUSED_COLLAR;
    uint64_t value;
    if (worst > 0 && ((uint64_t)worst > limits->position_shares ||
                      __builtin_mul_overflow((uint64_t)worst, price, &value) ||
                      value > limits->position_dollars * PRICE_PER_DOLLAR))
        return REFUSED_POSITION;
    /* A replacement keeps its order's marking. */
    if (replaced && order->side == ASK && !order->is_short && added &&
        risk_is_short(holding, added))
        return REFUSED_SHORT_SALE;
    return ALLOWED;
}

/* The tenths are those of the clock, so it makes no difference how often this is called. */
void rate_move_on(struct rate *rate, uint64_t now_ns)
{
    for (int step = 0; step < RATE_TENTHS && now_ns >= rate->next_tenth_ns; step++) {
        rate->at = (rate->at + 1) % RATE_TENTHS;
        rate->recent -= rate->in_tenth[rate->at];
        rate->in_tenth[rate->at] = 0;
        rate->next_tenth_ns += TENTH_NS;
    }
    if (now_ns >= rate->next_tenth_ns)
        rate->next_tenth_ns = now_ns - now_ns % TENTH_NS + TENTH_NS;
}
