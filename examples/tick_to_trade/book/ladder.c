#include "book/ladder.h"

#include <string.h>

#define LOWER_HALF (PAGE_LEVELS / 2)

static struct page *new_page(struct hp_pool *pages)
{
    return memset(hp_pool_get(pages), 0, sizeof(struct page));
}

static bool is_full(const struct page *page, unsigned height)
{
    return height ? page->count == PAGE_LEVELS : page->used == LEAF_FULL;
}

/* These two move the better half of a full page to an empty one, and return its lowest key. */

static int32_t split_leaf(struct page *lower, struct page *upper)
{
    int32_t lowest = INT32_MAX;
    for (unsigned at = 0; at < PAGE_LEVELS; at++) {
        unsigned above = keys_compare_16(lower->words, lower->keys[at], true) & LEAF_FULL;
        bool moves = __builtin_popcount(above) < PAGE_LEVELS - LOWER_HALF;
        upper->keys[at] = lower->keys[at];
        upper->values[at].shares = moves * lower->values[at].shares;
        lower->values[at].shares -= upper->values[at].shares;
        upper->used |= (unsigned)moves << at;
        lowest = moves && lower->keys[at] < lowest ? lower->keys[at] : lowest;
    }
    lower->used ^= upper->used;
    return lowest;
}

static int32_t split_branch(struct page *lower, struct page *upper)
{
    lower->count = LOWER_HALF;
    upper->count = PAGE_LEVELS - LOWER_HALF;
    memcpy(upper->keys, lower->keys + LOWER_HALF, upper->count * sizeof *upper->keys);
    memcpy(upper->values, lower->values + LOWER_HALF, upper->count * sizeof *upper->values);
    return upper->keys[0];
}

static void move_children(struct page *page, unsigned to, unsigned from)
{
    memmove(page->keys + to, page->keys + from, (page->count - from) * sizeof *page->keys);
    memmove(page->values + to, page->values + from, (page->count - from) * sizeof *page->values);
    page->count = page->count + to - from;
}

/* Full pages are split on the way down, so that there is always room for what a split adds. */
struct page *ladder_make_room(struct ladder *ladder, struct hp_pool *pages, int32_t key)
{
    if (!ladder->root)
        return ladder->root = new_page(pages);
    if (is_full(ladder->root, ladder->height)) {
        struct page *root = new_page(pages);
        root->count = 1;
        root->values[0].child = ladder->root;
        ladder->root = root;
        ladder->height++;
    }
    struct page *page = ladder->root;
    for (unsigned height = ladder->height; height--;) {
        unsigned at = child_for(page, key);
        struct page *child = page->values[at].child;
        if (is_full(child, height)) {
            struct page *upper = new_page(pages);
            move_children(page, at + 2, at + 1);
            page->keys[at + 1] = height ? split_branch(child, upper) : split_leaf(child, upper);
            page->values[at + 1].child = upper;
            child = key >= page->keys[at + 1] ? upper : child;
        }
        page = child;
    }
    return page;
}

/* Returns whether the page went too. */
static bool drop_leaf(struct page *page, unsigned height, struct hp_pool *pages, int32_t key)
{
    if (height) {
        unsigned at = child_for(page, key);
        if (drop_leaf(page->values[at].child, height - 1, pages, key))
            move_children(page, at, at + 1);
        if (page->count)
            return false;
    }
    hp_pool_put(pages, page);
    return true;
}

/* A page is freed when it empties, and never merged: levels near the touch soon come back. */
void ladder_drop_leaf(struct ladder *ladder, struct hp_pool *pages, int32_t key)
{
    if (drop_leaf(ladder->root, ladder->height, pages, key))
        *ladder = (struct ladder){.ceiling = INT32_MIN};
    for (; ladder->height && ladder->root->count == 1; ladder->height--) {
        struct page *root = ladder->root;
        ladder->root = root->values[0].child;
        hp_pool_put(pages, root);
    }
}

struct keyed_level ladder_take_best(struct ladder *ladder, struct hp_pool *pages)
{
    const struct page *leaf = leaf_for(ladder, INT32_MAX);
    struct keyed_level best = {.key = INT32_MIN};
    for (unsigned rest = leaf->used; rest; rest &= rest - 1) {
        int32_t key = leaf->keys[__builtin_ctz(rest)];
        best.key = key > best.key ? key : best.key;
    }
    best.shares = leaf->values[place_in_leaf(leaf, best.key)].shares;
    ladder->ceiling = best.key;
    ladder_subtract(ladder, pages, best.key, best.shares);
    return best;
}

static size_t read_page(const struct page *page, unsigned height, enum side side,
                        struct level *levels, size_t max_count)
{
    size_t count = 0;
    if (height) {
        for (unsigned at = page->count; at-- && count < max_count;)
            count += read_page(page->values[at].child, height - 1, side, levels + count,
                               max_count - count);
        return count;
    }
    struct keyed_level sorted[PAGE_LEVELS];
    for (unsigned at = 0; at < PAGE_LEVELS; at++)
        if (page->values[at].shares)
            insert_sorted(sorted, count++,
                          (struct keyed_level){page->keys[at], page->values[at].shares});
    count = count < max_count ? count : max_count;
    for (size_t i = 0; i < count; i++)
        levels[i] = (struct level){price_of(side, sorted[i].key), sorted[i].shares};
    return count;
}

size_t ladder_read(const struct ladder *ladder, enum side side, struct level *levels,
                   size_t max_count)
{
    return ladder->root && max_count
               ? read_page(ladder->root, ladder->height, side, levels, max_count)
               : 0;
}

static void free_page(struct page *page, unsigned height, struct hp_pool *pages)
{
    for (unsigned at = 0; height && at < page->count; at++)
        free_page(page->values[at].child, height - 1, pages);
    hp_pool_put(pages, page);
}

void ladder_free(struct ladder *ladder, struct hp_pool *pages)
{
    if (ladder->root)
        free_page(ladder->root, ladder->height, pages);
    *ladder = (struct ladder){.ceiling = INT32_MIN};
}
