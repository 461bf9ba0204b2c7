/* The price collar. All hot.
 *
 * A price must lie within the collar of the symbol's anchor, and of the middle of its book if the
 * book is tight. The anchor follows the market, but by no more than one collar a second. So neither
 * a wild print nor a sweep of a thin book can vouch for itself.
 */
#ifndef COLLAR_H
#define COLLAR_H

#include "book/book.h"
#include "orders/rate.h"

#define BPS 10000

/* After this long, a price that has stood is the market's, however far away it is. */
#define ANCHOR_SETTLES_TENTHS 600

struct anchor {
    uint32_t price;  /* 0 until the market has shown one */
    uint32_t target; /* the latest tight middle, or print within the collar */
    uint32_t tenth;  /* of a second: when the price was brought up to date */
};

static inline uint64_t price_distance(uint64_t a, uint64_t b)
{
    return a > b ? a - b : b - a;
}

static inline bool price_is_near(uint64_t price, uint64_t to, uint64_t collar_bps)
{
    return price_distance(price, to) * BPS <= to * collar_bps;
}

/* The best bid plus the best ask, if both lie within the collar of their middle. Otherwise 0. */
static inline uint64_t twice_tight_middle(const struct book *book, uint64_t collar_bps)
{
    uint64_t bid = best_price(book, BID), ask = best_price(book, ASK);
    return bid && ask && price_is_near(2 * bid, bid + ask, collar_bps) ? bid + ask : 0;
}

static inline uint32_t anchor_at(const struct anchor *anchor, uint64_t collar_bps, uint64_t now_ns)
{
    uint32_t tenths = (uint32_t)(now_ns / TENTH_NS) - anchor->tenth;
    if (!tenths || tenths > INT32_MAX)
        return anchor->price;
    if (tenths >= ANCHOR_SETTLES_TENTHS)
        return anchor->target;
    uint64_t reach = 1 + anchor->price * collar_bps * tenths / (UINT64_C(10) * BPS);
    if (price_distance(anchor->target, anchor->price) <= reach)
        return anchor->target;
    return (uint32_t)(anchor->target > anchor->price ? anchor->price + reach
                                                     : anchor->price - reach);
}

static inline bool collar_allows(const struct anchor *anchor, const struct book *book,
                                 uint64_t collar_bps, uint64_t price, uint64_t now_ns)
{
    uint64_t twice_middle = twice_tight_middle(book, collar_bps);
    if (twice_middle && !price_is_near(2 * price, twice_middle, collar_bps))
        return false;
    return anchor->price ? price_is_near(price, anchor_at(anchor, collar_bps, now_ns), collar_bps)
                         : twice_middle;
}

/* An auction finds the market's price, so a cross sets the anchor outright. */
static inline void anchor_set(struct anchor *anchor, uint32_t price, uint64_t now_ns)
{
    *anchor = (struct anchor){price, price, (uint32_t)(now_ns / TENTH_NS)};
}

static inline void anchor_aim(struct anchor *anchor, uint64_t collar_bps, uint32_t target,
                              uint64_t now_ns)
{
    anchor_set(anchor, anchor->price ? anchor_at(anchor, collar_bps, now_ns) : target, now_ns);
    anchor->target = target;
}

/* After the strategy has acted on a change to the book. print_price is 0 if nothing traded. */
static inline void anchor_follow(struct anchor *anchor, const struct book *book,
                                 uint64_t collar_bps, uint32_t print_price, uint64_t now_ns)
{
    uint64_t twice_middle = twice_tight_middle(book, collar_bps);
    if (twice_middle)
        anchor_aim(anchor, collar_bps, (uint32_t)(twice_middle / 2), now_ns);
    else if (print_price && collar_allows(anchor, book, collar_bps, print_price, now_ns))
        anchor_aim(anchor, collar_bps, print_price, now_ns);
}

#endif
