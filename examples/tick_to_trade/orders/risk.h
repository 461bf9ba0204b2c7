/* Pre-trade checks, and the open orders and positions that they rest on. */
#ifndef RISK_H
#define RISK_H

#include "book/market.h"
#include "common/resting.h"
#include "nasdaq/ouch.h"

#define MAX_OPEN_ORDERS 4096

/* The rate is counted over this many tenths of a second, so it holds in any one second. */
#define RATE_TENTHS 11

struct limits {
    uint64_t order_shares;
    uint64_t order_dollars;
    uint64_t collar_bps;      /* from each of the last two prints */
    uint64_t position_shares; /* in one symbol, long or short, were all open orders to fill */
    uint64_t orders_per_second;
};

/* In the order of checking. */
enum verdict {
    ALLOWED,
    REFUSED_HALTED, /* all our trading */
    REFUSED_STALE,
    REFUSED_SYMBOL_HALTED,
    REFUSED_MALFORMED,
    REFUSED_SIZE,
    REFUSED_NOTIONAL,
    REFUSED_COLLAR,
    REFUSED_POSITION,
    REFUSED_RATE,
    REFUSED_OPEN_ORDERS,
    VERDICT_COUNT,
};
extern const char *const verdict_names[VERDICT_COUNT];

struct exposure {
    int64_t position;
    int64_t open[2]; /* shares, by side */
};

struct risk {
    const char *halted;         /* why; once set, it stays */
    struct exposure *exposures; /* by book index */
    uint64_t recent_orders;
    uint64_t tenth; /* the present one, since the clock began */
    struct resting_orders open;
    uint32_t orders_in_tenth[RATE_TENTHS];
    uint64_t accepts, fills, cancels, rejects, unknown_replies;
    uint64_t shares_bought, shares_sold;
};

size_t risk_footprint(size_t symbols);
int risk_init(struct risk *risk, struct hp_arena *arena, size_t symbols, struct hp_error *err);

/* All hot. The check changes nothing; risk_note_sent() must follow each order that then leaves. */
enum verdict risk_check(const struct risk *risk, const struct limits *limits,
                        const struct book *book, const struct order *order, bool stale);
void risk_note_sent(struct risk *risk, const struct book *book, const struct order *order);
void risk_note_reply(struct risk *risk, struct span ouch);
void risk_note_time(struct risk *risk, uint64_t now_ns);

#endif
