/* Lays our orders over a feed that does not react to them, and says which of them fill.
 *
 * The backtest and the exchange both use it; docs/trading/backtest.md has its rules. It allocates,
 * so it is not for a trader's hot thread.
 */
#ifndef MATCHER_H
#define MATCHER_H

#include "offline/queues.h"
#include "orders/order.h"

#include <hotpath/timers.h>

/* The caller owns it and fills in the first part. It must stay where it is while it rests. */
struct matched_order {
    const struct book *book;
    enum side side;
    uint32_t price, time_in_force_s;
    uint32_t shares; /* that are open. The caller may lower them, but not to 0 */

    bool is_resting;
    uint64_t stamp;
    uint64_t ahead;   /* on a feed of levels: the shares that may be before it at its price */
    uint64_t ceiling; /* of those, once the feed's present event is over */
    struct hp_timer expiry;
    struct matched_order *next; /* on its side of the book, by price and then by time */
};

/* Neither call may enter or remove an order. */
struct matcher_calls {
    /* The order's shares are already fewer, and at 0 it no longer rests. */
    void (*on_fill)(void *context, struct matched_order *order, uint32_t shares, uint32_t price,
                    bool is_maker);

    /* Its time in force is over, so it no longer rests. Its shares are those that were open. */
    void (*on_expiry)(void *context, struct matched_order *order);
    void *context;
};

struct matched_book {
    struct matched_order *best[2];
    struct queues queues;
};

struct matcher {
    const struct market *market;
    struct matcher_calls calls;
    struct matched_book *books; /* by index */
    uint64_t stamp;
    bool was_after_hours, was_closed;
    bool lacks_memory; /* so its fills can no longer be trusted */
    struct hp_timers expiries;
    struct hp_arena arena;
    struct level *levels;
    size_t level_capacity;
};

/* At most max_orders may rest at once. Call matcher_close() even after a failure. */
int matcher_open(struct matcher *matcher, const struct market *market, size_t max_orders,
                 struct matcher_calls calls, struct hp_error *err);

/* The order takes what it can. What is left of it then rests, or expires at once. */
void matcher_enter(struct matcher *matcher, struct matched_order *order, uint64_t now_ns);

/* Harmless if it does not rest. */
void matcher_remove(struct matcher *matcher, struct matched_order *order);

/* Expires the orders whose seconds are up. */
void matcher_on_time(struct matcher *matcher, uint64_t now_ns);

void matcher_on_change(struct matcher *matcher, const struct market_event *event);

/* After each message that the market has taken. */
static inline void matcher_on_event(struct matcher *matcher, const struct market_event *event)
{
    const struct matched_book *ours = event->book ? &matcher->books[event->book->index] : NULL;
    if (!ours || ours->queues.levels)
        matcher_on_change(matcher, event);
}

/* Returns 0, or -ENOMEM if it ever lacked memory. */
int matcher_check(const struct matcher *matcher, struct hp_error *err);

void matcher_close(struct matcher *matcher);

#endif
