/* The checks that every order and replacement must pass. */
#ifndef RISK_H
#define RISK_H

#include "orders/account.h"

/* The rate is counted over this many tenths of a second, so it holds in any one second. */
#define RATE_TENTHS 11

/* settings.ini describes each. */
struct limits {
    uint64_t order_shares;
    uint64_t order_dollars;
    uint64_t collar_bps;
    uint64_t position_shares;
    uint64_t position_dollars;
    uint64_t orders_per_second;
    uint64_t price_tick;
    uint64_t max_age_ms;
};

/* In the order of checking. */
enum verdict {
    ALLOWED,
    REFUSED_HALTED, /* all our trading */
    REFUSED_NOT_READY,
    REFUSED_CLOSED,
    REFUSED_STALE,
    REFUSED_SYMBOL_HALTED,
    REFUSED_MALFORMED,
    REFUSED_OFF_TICK,
    REFUSED_SIZE,
    REFUSED_NOTIONAL,
    REFUSED_COLLAR,
    REFUSED_POSITION,
    REFUSED_SHORT_SALE,
    REFUSED_OPEN_ORDERS,
    REFUSED_TOO_OLD,
    REFUSED_RATE,
    VERDICT_COUNT,
};
extern const char *const verdict_names[VERDICT_COUNT];

struct rate {
    uint64_t recent; /* orders in the window */
    uint64_t next_tenth_ns;
    uint32_t in_tenth[RATE_TENTHS];
    uint32_t at;
};

/* All hot. */

/* Changes nothing. replaced is the order that this one replaces, or NULL. */
enum verdict risk_check(const struct limits *limits, const struct book *book,
                        const struct holding *holding, const struct order *order,
                        const struct open_order *replaced, uint64_t now_ns);

/* Whether a sale of that many more shares could be of some that we do not have. */
static inline bool risk_is_short(const struct holding *holding, uint32_t shares)
{
    return holding->position - holding->open[ASK] < shares;
}

/* The prices that the collar rests on. A print is noted after any order that it causes. */
void risk_note_print(const struct limits *limits, const struct book *book, struct holding *holding,
                     uint32_t price, uint64_t now_ns);
void risk_note_cross(struct holding *holding, uint32_t price, uint64_t now_ns);

void rate_move_on(struct rate *rate, uint64_t now_ns);

static inline uint64_t rate_at(struct rate *rate, uint64_t now_ns)
{
    if (HP_UNLIKELY(now_ns >= rate->next_tenth_ns))
        rate_move_on(rate, now_ns);
    return rate->recent;
}

/* After rate_at(). */
static inline void rate_count(struct rate *rate)
{
    rate->in_tenth[rate->at]++;
    rate->recent++;
}

#endif
