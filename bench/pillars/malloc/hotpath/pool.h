/* Without the pillar "pool": each object comes from malloc(), and goes back to free().
 *
 * An index is the object's distance from the start of the heap, so following one costs what
 * following a pointer would. The books are one array, as they would be in any program.
 */
#ifndef PILLAR_POOL_H
#define PILLAR_POOL_H

#include <hotpath/arena.h>

#include <stdlib.h>

struct hp_pool_opts {
    size_t align_bytes;
};

struct hp_pool {
    unsigned char *base;
    size_t unit_bytes;
    size_t size_bytes, count;
    size_t in_use, high_water;
    bool is_array;
};

#define hp_pool_footprint(size_bytes, count, opts) ((void)(count), (void)(opts), (size_t)0)
#define hp_pool_init heap_pool_init
#define hp_counter_set_pool heap_counter_set_pool

int heap_pool_init(struct hp_pool *pool, struct hp_arena *arena, size_t size_bytes, size_t count,
                   const struct hp_pool_opts *opts, struct hp_error *err);

static inline void *hp_pool_at(const struct hp_pool *pool, uint32_t index)
{
    return pool->base + index * pool->unit_bytes;
}

static inline uint32_t hp_pool_index(const struct hp_pool *pool, const void *object)
{
    uintptr_t offset = (uintptr_t)object - (uintptr_t)pool->base;
    return (uint32_t)(pool->is_array ? offset / pool->unit_bytes : offset / _Alignof(max_align_t));
}

static inline void *hp_pool_get(struct hp_pool *pool)
{
    if (pool->in_use == pool->count)
        return NULL;
    if (++pool->in_use > pool->high_water)
        pool->high_water = pool->in_use;
    return pool->is_array ? hp_pool_at(pool, (uint32_t)pool->in_use - 1) : malloc(pool->size_bytes);
}

static inline void hp_pool_put(struct hp_pool *pool, void *object)
{
    pool->in_use--;
    free(object);
}

static inline size_t hp_pool_in_use(const struct hp_pool *pool)
{
    return pool->in_use;
}

static inline size_t hp_pool_high_water(const struct hp_pool *pool)
{
    return pool->high_water;
}

#endif
