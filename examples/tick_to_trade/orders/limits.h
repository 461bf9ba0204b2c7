/* The risk limits. settings.ini describes each. */
#ifndef ORDER_LIMITS_H
#define ORDER_LIMITS_H

#include "book/book.h"

/* Those that a symbol's own section can override. */
struct symbol_limits {
    uint64_t order_shares, order_dollars;
    uint64_t collar_bps, price_tick;
    uint64_t position_shares, position_dollars, short_shares;
    uint64_t executions_without_move, replacements_without_move;
};

struct limits {
    struct symbol_limits usual;
    uint64_t gross_dollars, loss_dollars;
    uint64_t orders_per_second, unanswered_orders, rejects;
    uint64_t max_age_ms, venue_silence_ms;
};

/* It has the usual value of every key that the section leaves out. */
struct symbol_section {
    char symbol[SYMBOL_BYTES];
    struct symbol_limits limits;
};

struct sections {
    const struct symbol_section *items; /* sorted by symbol */
    size_t count;
};

#endif
