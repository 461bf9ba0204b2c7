#include "book/order_index.h"

#include <errno.h>
#include <string.h>
#include <sys/random.h>

_Static_assert(sizeof(struct order_bucket) == 64, "a bucket is one cache line");

size_t order_index_footprint(size_t capacity)
{
    return capacity * sizeof(struct order_bucket) + HP_CACHE_LINE_BYTES;
}

int order_index_init(struct order_index *index, struct hp_arena *arena, size_t capacity,
                     struct hp_error *err)
{
    *index = (struct order_index){.bucket_count = capacity};
    if (getentropy(&index->seed, sizeof index->seed))
        return hp_error_set(err, -errno, HP_CAUSE_SYSTEM, NULL,
                            "cannot seed the index of orders: %s", strerror(errno));
    index->buckets = hp_arena_alloc(arena, capacity * sizeof *index->buckets, HP_CACHE_LINE_BYTES);
    if (!index->buckets)
        return hp_error_set(err, -ENOSPC, HP_CAUSE_NO_SPACE, NULL,
                            "no room for an index of orders");
    order_index_clear(index);
    return 0;
}

void order_index_clear(struct order_index *index)
{
    memset(index->buckets, 0, index->bucket_count * sizeof *index->buckets);
    index->count = 0;
}

struct order_place order_index_next(const struct order_index *index, size_t *cursor)
{
    while (*cursor < index->bucket_count * BUCKET_ORDERS) {
        const struct order_bucket *bucket = &index->buckets[*cursor / BUCKET_ORDERS];
        size_t at = (*cursor)++ % BUCKET_ORDERS;
        if (bucket->used >> at & 1)
            return order_find(index, bucket->references[at]);
    }
    return (struct order_place){0};
}

static struct order_bucket *after(const struct order_index *index, struct order_bucket *bucket)
{
    return bucket + 1 < index->buckets + index->bucket_count ? bucket + 1 : index->buckets;
}

struct order_bucket *order_find_beyond(const struct order_index *index, struct order_bucket *home,
                                       uint64_t reference)
{
    for (struct order_bucket *bucket = home;
         bucket->passed && (bucket = after(index, bucket)) != home;)
        if (order_matches(bucket, reference))
            return bucket;
    return NULL;
}

struct order_bucket *order_pass_full(const struct order_index *index, struct order_bucket *home)
{
    struct order_bucket *bucket = home;
    for (; bucket->used == BUCKET_FULL; bucket = after(index, bucket))
        bucket->passed++;
    return bucket;
}

void order_forget_passes(const struct order_index *index, struct order_bucket *home,
                         const struct order_bucket *bucket)
{
    for (struct order_bucket *full = home; full != bucket; full = after(index, full))
        full->passed--;
}
