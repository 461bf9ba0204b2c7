/* The trader's decisions: inputs with their times go in, and requests come out through a driver.
 *
 * The engine owns no socket, reads the time only through its driver, and names no venue. A live
 * trader, a backtest and a replay differ only in their drivers.
 */
#ifndef ENGINE_H
#define ENGINE_H

#include "engine/order_entry.h"

struct engine {
    struct order_entry orders;
    struct feed_handler feeds;
};

struct engine_parts {
    const struct strategy *strategy;
    const struct feed_format *format;
    struct order_bounds bounds;
    struct capacities capacities;
    bool has_snapshots;
    bool feed_lacks_us; /* as a recorded day does, so there is nothing of ours to leave out */
    bool must_guess;    /* the replies do not name our orders as the feed does: see guesses.h */
    struct order_driver *order_driver;
    struct feed_driver *feed_driver; /* NULL if messages come from a file, and not as packets */
    struct hp_log *log;
};

/* The books have an arena of their own, whose size is market_footprint(). It may be the same one.
 */
size_t engine_footprint(const struct engine_parts *parts);
int engine_init(struct engine *engine, struct hp_arena *arena, struct hp_arena *book_arena,
                const struct engine_parts *parts, struct hp_error *err);

/* Hot. Returns false if the input changed nothing, so that a recording can do without it. */
bool engine_take(struct engine *engine, const struct input *input);

#endif
