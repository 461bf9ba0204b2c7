/* The deep price levels of one side of a book: a B+-tree of fixed-size pages from a pool.
 *
 * A leaf keeps its levels in no order, so that a change moves nothing and takes no branch. Only a
 * split or a read sorts them. Any depth, and stub quotes, cost a few more pages a change, never a
 * long move or walk.
 */
#ifndef LADDER_H
#define LADDER_H

#include "book/book.h"
#include "book/keys.h"

#include <hotpath/pool.h>

#define PAGE_LEVELS 15
#define LEAF_FULL ((1u << PAGE_LEVELS) - 1)

/* The most pages that one ladder_add() takes: one for each layer of the tree, and a new root. */
#define LADDER_SPARE_PAGES 32

struct page {
    union {
        int32_t words[PAGE_LEVELS + 1];
        struct {
            /* Above a leaf they rise, and each but the first is the lowest that its child may hold.
             */
            int32_t keys[PAGE_LEVELS];
            union {
                uint32_t used;  /* in a leaf: a bit for each place */
                uint32_t count; /* above one */
            };
        };
    };
    union {
        uint64_t shares; /* 0 for a free place */
        struct page *child;
    } values[PAGE_LEVELS];
};

struct keyed_level {
    int32_t key;
    uint64_t shares;
};

/* Puts a level among count others that are sorted best first. */
static inline void insert_sorted(struct keyed_level *levels, size_t count, struct keyed_level level)
{
    for (; count && levels[count - 1].key < level.key; count--)
        levels[count] = levels[count - 1];
    levels[count] = level;
}

/* The rare halves of the calls below. */
struct page *ladder_make_room(struct ladder *ladder, struct hp_pool *pages, int32_t key);
void ladder_drop_leaf(struct ladder *ladder, struct hp_pool *pages, int32_t key);

static inline unsigned child_for(const struct page *page, int32_t key)
{
    return (unsigned)__builtin_ctz((keys_compare_16(page->words, key, true) | 1u << page->count) >>
                                   1);
}

/* Needs a root. */
static inline struct page *leaf_for(const struct ladder *ladder, int32_t key)
{
    struct page *page = ladder->root;
    for (unsigned height = ladder->height; height; height--)
        page = page->values[child_for(page, key)].child;
    return page;
}

static inline unsigned leaf_matches(const struct page *leaf, int32_t key)
{
    return keys_compare_16(leaf->words, key, false) & leaf->used;
}

/* The key's place, else the first free one, else PAGE_LEVELS. */
static inline unsigned place_in_leaf(const struct page *leaf, int32_t key)
{
    return (unsigned)__builtin_ctz(leaf_matches(leaf, key) | ~leaf->used << 16) % 16;
}

/* Needs key < ceiling. */
static ALWAYS_INLINE void ladder_add(struct ladder *ladder, struct hp_pool *pages, int32_t key,
                                     uint64_t shares)
{
    struct page *leaf = HP_LIKELY(ladder->root) ? leaf_for(ladder, key) : NULL;
    unsigned at = leaf ? place_in_leaf(leaf, key) : PAGE_LEVELS;
    if (HP_UNLIKELY(at == PAGE_LEVELS)) {
        leaf = ladder_make_room(ladder, pages, key);
        at = place_in_leaf(leaf, key);
    }
    leaf->keys[at] = key;
    leaf->values[at].shares += shares;
    leaf->used |= 1u << at;
}

/* Needs a level with at least that many shares. */
static inline void ladder_subtract(struct ladder *ladder, struct hp_pool *pages, int32_t key,
                                   uint64_t shares)
{
    struct page *leaf = leaf_for(ladder, key);
    int at = __builtin_ctz(leaf_matches(leaf, key));
    leaf->values[at].shares -= shares;
    leaf->used ^= (unsigned)!leaf->values[at].shares << at;
    if (HP_UNLIKELY(!leaf->used))
        ladder_drop_leaf(ladder, pages, key);
}

/* Removes the best level, and lowers the ceiling to it. Needs a root. */
struct keyed_level ladder_take_best(struct ladder *ladder, struct hp_pool *pages);

/* Copies up to max_count levels, best first, and returns how many. */
size_t ladder_read(const struct ladder *ladder, enum side side, struct level *levels,
                   size_t max_count);

void ladder_free(struct ladder *ladder, struct hp_pool *pages);

#endif
