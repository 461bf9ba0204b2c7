#include "book/resting.h"

#include <errno.h>
#include <string.h>

static size_t index_bytes(size_t count)
{
    size_t slots = 2;
    while (slots < 3 * count)
        slots *= 2;
    return slots * sizeof(struct resting_slot);
}

size_t resting_footprint(size_t count)
{
    return index_bytes(count) + HP_CACHE_LINE_BYTES +
           hp_pool_footprint(sizeof(struct resting), count, NULL);
}

int resting_init(struct resting_orders *orders, struct hp_arena *arena, size_t count,
                 struct hp_error *err)
{
    orders->mask = (uint32_t)(index_bytes(count) / sizeof *orders->index - 1);
    orders->shift = (uint32_t)__builtin_clz(orders->mask);
    orders->index = hp_arena_alloc(arena, index_bytes(count), HP_CACHE_LINE_BYTES);
    if (!orders->index)
        return hp_error_set(err, -ENOSPC, HP_CAUSE_NO_SPACE, NULL,
                            "no room for an index of orders");
    memset(orders->index, 0, index_bytes(count));
    return hp_pool_init(&orders->pool, arena, sizeof(struct resting), count, NULL, err);
}
