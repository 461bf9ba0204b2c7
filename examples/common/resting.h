/* Resting orders, found by reference: a pool, and an open-addressed index into it.
 *
 * References are sparse, out of order and may be 0, so they are hashed. The index is at most a
 * third full, and a slot holds enough of the hash that neither a miss nor a removal reads an order.
 */
#ifndef RESTING_H
#define RESTING_H

#include <hotpath/pool.h>

#include <errno.h>
#include <string.h>

struct resting {
    uint64_t reference;
    uint32_t key; /* the price */
    uint32_t shares;
    uint32_t book; /* its index in the pool of books */
    uint32_t side;
};

struct resting_slot {
    uint32_t hash;
    uint32_t order; /* its index in the pool plus one; 0 for a free slot */
};

struct resting_orders {
    struct resting_slot *index;
    uint32_t mask;
    uint32_t shift; /* from a hash to its first slot: the top bits are the well-mixed ones */
    struct hp_pool pool;
};

static inline size_t resting_index_bytes(size_t count)
{
    size_t slots = 2;
    while (slots < 3 * count)
        slots *= 2;
    return slots * sizeof(struct resting_slot);
}

static inline size_t resting_footprint(size_t count)
{
    return resting_index_bytes(count) + HP_CACHE_LINE_BYTES +
           hp_pool_footprint(sizeof(struct resting), count, NULL);
}

static inline int resting_init(struct resting_orders *orders, struct hp_arena *arena, size_t count,
                               struct hp_error *error)
{
    orders->mask = (uint32_t)(resting_index_bytes(count) / sizeof *orders->index - 1);
    orders->shift = (uint32_t)__builtin_clz(orders->mask);
    orders->index = hp_arena_alloc(arena, resting_index_bytes(count), HP_CACHE_LINE_BYTES);
    if (!orders->index)
        return hp_error_set(error, -ENOSPC, HP_CAUSE_NO_SPACE, NULL,
                            "no room for an index of orders");
    memset(orders->index, 0, resting_index_bytes(count));
    return hp_pool_init(&orders->pool, arena, sizeof(struct resting), count, NULL, error);
}

static inline uint32_t resting_hash(uint64_t reference)
{
    return (uint32_t)((reference ^ reference >> 32) * UINT64_C(0x9E3779B97F4A7C15) >> 32);
}

static inline struct resting *resting_at(const struct resting_orders *orders,
                                         const struct resting_slot *slot)
{
    return (struct resting *)hp_pool_at(&orders->pool, slot->order - 1);
}

/* The slot that holds the reference, or else the free one where it would go. */
static inline struct resting_slot *resting_find(const struct resting_orders *orders,
                                                uint64_t reference)
{
    uint32_t hash = resting_hash(reference);
    for (uint32_t at = hash >> orders->shift;; at++) {
        struct resting_slot *slot = &orders->index[at & orders->mask];
        if (!slot->order ||
            (slot->hash == hash && resting_at(orders, slot)->reference == reference))
            return slot;
    }
}

/* Needs the free slot that resting_find() gave, and room in the pool. */
static inline void resting_insert(struct resting_orders *orders, struct resting_slot *slot,
                                  struct resting order)
{
    struct resting *stored = (struct resting *)hp_pool_get(&orders->pool);
    *stored = order;
    slot->hash = resting_hash(order.reference);
    slot->order = hp_pool_index(&orders->pool, stored) + 1;
}

/* Later slots move back into the hole, so a day of deletions leaves no tombstones. */
static inline void resting_remove(struct resting_orders *orders, struct resting_slot *slot)
{
    struct resting_slot *index = orders->index;
    uint32_t mask = orders->mask;
    uint32_t hole = (uint32_t)(slot - index);
    hp_pool_put(&orders->pool, resting_at(orders, slot));
    for (uint32_t at = (hole + 1) & mask; index[at].order; at = (at + 1) & mask) {
        if (((at - (index[at].hash >> orders->shift)) & mask) >= ((at - hole) & mask)) {
            index[hole] = index[at];
            hole = at;
        }
    }
    index[hole].order = 0;
}

#endif
