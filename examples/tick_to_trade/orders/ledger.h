/* Positions, cost and profit, by symbol and in total.
 *
 * Money is in the unit of prices, $0.0001, and is before fees. Profit is the day's: the cash from
 * all fills, plus what the positions are worth at their marks, less what they were worth at the
 * start of the day.
 */
#ifndef LEDGER_H
#define LEDGER_H

#include "orders/collar.h"

#define PRICE_PER_DOLLAR 10000

/* A position at the start of the day. It is stored in files as it is. */
struct position {
    char symbol[SYMBOL_BYTES];
    int64_t shares;
    int64_t cost;           /* of all the shares, and negative if short; 0 if it is not known */
    uint32_t opening_price; /* the day's first price, or 0 if there has been none */

    /* By side: shares of earlier sessions' orders whose fate was never heard, and a price to
     * value them at. They may have filled, so they count as open.
     */
    uint32_t doubt_price, doubts[2];
};

/* All that the account knows of one symbol, in two cache lines. */
struct holding {
    char symbol[SYMBOL_BYTES]; /* all zero for a free place */
    int64_t position;
    uint32_t open[2]; /* shares, by side */
    struct anchor anchor;
    uint32_t mark;          /* the price at which the position is valued */
    uint64_t open_value[2]; /* of the open orders, by side */
    uint64_t gross;         /* the position's value after the fills that would make it largest */

    int64_t cash; /* received less paid */
    int64_t cost; /* of the position, at its average price; negative if short */
    const struct holding *priced_before; /* see last_priced */
    uint32_t opening_price;              /* of a position that was carried into the day */
    uint32_t section;                    /* of the limits: an index plus one, or 0 for none */
    uint32_t kept_mark; /* the latest that the driver has written down; it is the driver's own */
    uint32_t top;       /* a hash of the best prices, as the breakers last saw them */
    int32_t executions, replacements; /* since those prices last moved */
    uint16_t rejects[2];              /* by side, as the breaker counts them */
    uint16_t resting[2];              /* the oldest such order of each side: an index plus one */
    uint32_t sections_version;        /* for which section was looked up */
    bool awaits_opening_price, is_unvalued;
};

/* The sums over all holdings. */
struct ledger {
    int64_t cash, cost;
    int64_t value;    /* long less short */
    int64_t exposure; /* long plus short */
    int64_t shares;   /* long plus short */
    uint64_t gross;
    uint32_t positions; /* symbols that are not flat */
    uint32_t unvalued;  /* carried positions with no cost, whose books have shown no price yet */

    bool is_after_hours;

    /* The carried positions that have got their opening price, as a list from the latest. */
    const struct holding *last_priced;
};

/* All hot. shares is negative for a sale. */

/* Before the holding's first trade. Without an opening price, the position is valued at its cost
 * until the first mark or trade gives it one.
 */
void ledger_carry(struct ledger *ledger, struct holding *holding, const struct position *position);

/* Returns by how much the holding's cost changed. */
int64_t ledger_trade(struct ledger *ledger, struct holding *holding, int64_t shares,
                     uint32_t price);

/* Takes back a trade, given what ledger_trade() returned for it. */
void ledger_undo(struct ledger *ledger, struct holding *holding, int64_t shares, uint32_t price,
                 int64_t cost_change);

/* Marks the position at the middle of the book, while the spread is within a tenth of the bid.
 * A wider book may hold only stub quotes. Then, or if book is NULL, it takes the price of a trade
 * that has just happened, or if traded_price is 0, keeps the mark that it has.
 *
 * After market hours the book empties, and its middle means nothing. A trade then sets the mark,
 * and the book only keeps it between the bid and the offer.
 */
void ledger_mark(struct ledger *ledger, struct holding *holding, const struct book *book,
                 uint32_t traded_price);

/* What the holding's gross would be with open orders of that much more value on one side. */
static inline uint64_t holding_gross_with(const struct holding *holding, enum side side,
                                          uint64_t more_value)
{
    uint64_t value = (uint64_t)holding->position * holding->mark;
    int64_t if_bought = (int64_t)(holding->open_value[BID] + (side == BID) * more_value + value);
    int64_t if_sold = (int64_t)(holding->open_value[ASK] + (side == ASK) * more_value - value);
    return (uint64_t)(if_bought > if_sold ? if_bought : if_sold);
}

/* After a change to the holding's open_value. */
static inline void ledger_update_gross(struct ledger *ledger, struct holding *holding)
{
    uint64_t gross = holding_gross_with(holding, BID, 0);
    ledger->gross += gross - holding->gross;
    holding->gross = gross;
}

static inline int64_t ledger_profit(const struct ledger *ledger)
{
    return (int64_t)((uint64_t)ledger->cash + (uint64_t)ledger->value);
}

int64_t holding_profit(const struct holding *holding);

#endif
