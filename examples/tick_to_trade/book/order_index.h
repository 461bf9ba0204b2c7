/* Resting orders, found by reference. An order lies in its index entry, so one cache miss finds it.
 *
 * References are sparse, out of order and may be 0, so they are hashed, to a bucket of one cache
 * line that holds three orders. There is a bucket for each order of the capacity, and the few that
 * find theirs full go to the next with room. Orders never move, and removals leave no tombstones.
 */
#ifndef ORDER_INDEX_H
#define ORDER_INDEX_H

#include <hotpath/arena.h>

HP_BEGIN_DECLS

#define BUCKET_ORDERS 3
#define CONCEALED 2
#define BUCKET_FULL ((1u << BUCKET_ORDERS) - 1)

struct order_bucket {
    uint64_t references[BUCKET_ORDERS];
    int32_t keys[BUCKET_ORDERS];
    uint32_t shares[BUCKET_ORDERS];
    uint16_t books[BUCKET_ORDERS]; /* indexes */
    uint8_t sides[BUCKET_ORDERS];  /* an enum side, plus CONCEALED */
    uint8_t used;                  /* a bit for each place */
    uint32_t passed;               /* orders that found it full, and rest further on */
};

struct order_index {
    struct order_bucket *buckets;
    size_t bucket_count;
    uint64_t seed; /* random, so that no feed can choose references that collide */
    size_t count, peak;
};

struct order_place {
    struct order_bucket *home;   /* where the reference hashes to */
    struct order_bucket *bucket; /* NULL if there is no such order */
    unsigned at;
};

size_t order_index_footprint(size_t capacity);
int order_index_init(struct order_index *index, struct hp_arena *arena, size_t capacity,
                     struct hp_error *err);
void order_index_clear(struct order_index *index);

/* Each order in turn from *cursor = 0, and then none. */
struct order_place order_index_next(const struct order_index *index, size_t *cursor);

/* The rare halves of the calls below. */
struct order_bucket *order_find_beyond(const struct order_index *index, struct order_bucket *home,
                                       uint64_t reference);
struct order_bucket *order_pass_full(const struct order_index *index, struct order_bucket *home);
void order_forget_passes(const struct order_index *index, struct order_bucket *home,
                         const struct order_bucket *bucket);

/* With one multiplication, some seeds would crowd references that rise by a fixed step. */
static inline size_t hash_below(uint64_t value, uint64_t seed, size_t limit)
{
    __extension__ typedef unsigned __int128 wide;
    const uint64_t golden = UINT64_C(0x9E3779B97F4A7C15);
    wide product = (wide)(value ^ seed) * golden;
    uint64_t mixed = ((uint64_t)product ^ (uint64_t)(product >> 64)) * golden;
    return (size_t)((wide)mixed * limit >> 64);
}

static inline struct order_bucket *order_home(const struct order_index *index, uint64_t reference)
{
    return &index->buckets[hash_below(reference, index->seed, index->bucket_count)];
}

/* The bit of the order with this reference, or 0. No branch, since none could be predicted. */
static inline unsigned order_matches(const struct order_bucket *bucket, uint64_t reference)
{
    unsigned matches = 0;
#pragma GCC unroll 3
    for (unsigned at = BUCKET_ORDERS; at--;)
        matches = 2 * matches + (bucket->references[at] == reference);
    return matches & bucket->used;
}

static inline struct order_place order_find(const struct order_index *index, uint64_t reference)
{
    struct order_bucket *home = order_home(index, reference), *bucket = home;
    unsigned matches = order_matches(home, reference);
    if (!matches) {
        bucket = HP_UNLIKELY(home->passed) ? order_find_beyond(index, home, reference) : NULL;
        matches = bucket ? order_matches(bucket, reference) : 1;
    }
    struct order_place place = {home, bucket, (unsigned)__builtin_ctz(matches)};
    return place;
}

/* A place for the caller to fill. Needs count below the capacity. */
static inline struct order_place order_insert(struct order_index *index, struct order_bucket *home)
{
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a home is never NULL */
    bool is_full = home->used == BUCKET_FULL;
    struct order_bucket *bucket = HP_UNLIKELY(is_full) ? order_pass_full(index, home) : home;
    struct order_place place = {home, bucket, (unsigned)__builtin_ctz(~(unsigned)bucket->used)};
    bucket->used |= (uint8_t)(bucket->used + 1);
    if (HP_UNLIKELY(++index->count > index->peak))
        index->peak = index->count;
    return place;
}

static inline void order_remove(struct order_index *index, struct order_place place)
{
    if (HP_UNLIKELY(place.home != place.bucket))
        order_forget_passes(index, place.home, place.bucket);
    place.bucket->used ^= (uint8_t)(1u << place.at);
    index->count--;
}

HP_END_DECLS

#endif
