/* Positions, cost and profit, by symbol and in total.
 *
 * Money is in the unit of prices, $0.0001, and is before fees. Profit is the cash from all fills,
 * plus what the positions are worth at their marks.
 */
#ifndef LEDGER_H
#define LEDGER_H

#include "book/book.h"

#define PRICE_PER_DOLLAR 10000

struct holding {
    char symbol[SYMBOL_BYTES]; /* all zero for a free place */
    int64_t position;
    uint32_t open[2];                  /* shares, by side */
    uint32_t trusted_price, trusted_s; /* the collar's: see risk.c */
    int64_t cash;                      /* received less paid */
    int64_t cost;       /* of the position, at its average price; negative if short */
    uint32_t mark;      /* the price at which the position is valued */
    uint32_t unused[3]; /* so that a holding is one cache line */
};

/* The sums over all holdings. */
struct ledger {
    int64_t cash, cost;
    int64_t value;      /* long less short */
    int64_t exposure;   /* long plus short */
    int64_t shares;     /* long plus short */
    uint32_t positions; /* symbols that are not flat */
};

/* All hot. shares is negative for a sale. */

/* Returns by how much the holding's cost changed. */
int64_t ledger_trade(struct ledger *ledger, struct holding *holding, int64_t shares,
                     uint32_t price);

/* Takes back a trade, given what ledger_trade() returned for it. */
void ledger_undo(struct ledger *ledger, struct holding *holding, int64_t shares, uint32_t price,
                 int64_t cost_change);

/* Marks the position at the middle of the book, while the spread is within a tenth of the bid.
 * A wider book may hold only stub quotes. Then it takes the price of a trade that has just
 * happened, or if traded_price is 0, keeps the mark that it has.
 */
void ledger_mark(struct ledger *ledger, struct holding *holding, const struct book *book,
                 uint32_t traded_price);

int64_t ledger_profit(const struct ledger *ledger);
int64_t holding_profit(const struct holding *holding);

#endif
