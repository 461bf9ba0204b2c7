/* The latest fills, to know one that comes twice and to undo one that the venue breaks. */
#ifndef FILLS_H
#define FILLS_H

#include "book/book.h"

#include <hotpath/arena.h>

struct fill {
    uint64_t id, match;      /* both sides of a trade have one match number, so it takes both */
    const struct book *book; /* NULL if an earlier run placed the order */
    uint64_t older;          /* the number of the fill before it in its bucket */
    int64_t cost_change;     /* what the ledger said of it */
    uint32_t holding;
    uint32_t shares, price;
    enum side side;
};

/* Fills are numbered from 1, and the oldest is forgotten when there is no more room. */
struct fills {
    struct fill *ring;
    uint64_t *newest; /* of each bucket */
    uint64_t mask;
    uint64_t count;
};

/* capacity is a power of two. */
static inline size_t fills_footprint(size_t capacity)
{
    return capacity * (sizeof(struct fill) + sizeof(uint64_t)) + HP_CACHE_LINE_BYTES;
}

/* memory has that many bytes, all zero. */
static inline struct fills fills_make(void *memory, size_t capacity)
{
    struct fill *ring = memory;
    return (struct fills){ring, (uint64_t *)(ring + capacity), capacity - 1, 0};
}

static inline uint64_t *fills_bucket(const struct fills *fills, uint64_t match)
{
    return &fills->newest[(match * UINT64_C(0x9E3779B97F4A7C15) >> 32) & fills->mask];
}

/* With this id, the latest fill that has the match number. */
#define ANY_ID UINT64_MAX

static inline struct fill *fills_find(const struct fills *fills, uint64_t id, uint64_t match)
{
    uint64_t number = *fills_bucket(fills, match);
    while (number && fills->count - number <= fills->mask) {
        struct fill *fill = &fills->ring[number & fills->mask];
        if ((fill->id == id || id == ANY_ID) && fill->match == match)
            return fill;
        number = fill->older;
    }
    return NULL;
}

static inline void fills_add(struct fills *fills, struct fill fill)
{
    uint64_t *bucket = fills_bucket(fills, fill.match);
    fill.older = *bucket;
    *bucket = ++fills->count;
    fills->ring[fills->count & fills->mask] = fill;
}

#endif
