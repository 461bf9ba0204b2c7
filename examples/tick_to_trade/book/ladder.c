#include "book/ladder.h"

#include <string.h>

/* How many of the keys from `first` on are at or below this one. It compares them all, four at a
 * time, since a search would stop at a place that no branch predictor can guess.
 */
static inline unsigned count_up_to(const struct page *page, int first, uint32_t key)
{
    typedef uint32_t four_keys __attribute__((vector_size(16)));
    typedef int32_t four_ints __attribute__((vector_size(16)));
    four_ints found = {0};
#pragma GCC unroll 4
    for (int at = 0; at < PAGE_LEVELS; at += 4) {
        four_keys keys;
        four_ints places = {at, at + 1, at + 2, at + 3};
        memcpy(&keys, (const char *)page + (size_t)at * sizeof key, sizeof keys);
        found -= (keys <= key) & (places < (int32_t)page->count) & (places >= first);
    }
    return (unsigned)(found[0] + found[1] + found[2] + found[3]);
}

/* The first child also takes all that is below its own key. */
static inline unsigned child_for(const struct page *page, uint32_t key)
{
    return count_up_to(page, 1, key);
}

/* The barrier keeps a loop of these from becoming two calls of memmove, for a few entries. */
static inline void copy_entry(struct page *to, unsigned to_at, const struct page *from,
                              unsigned from_at)
{
    to->keys[to_at] = from->keys[from_at];
    to->values[to_at] = from->values[from_at];
    __asm__("" ::: "memory");
}

static inline void insert_entry(struct page *page, unsigned at, uint32_t key)
{
    for (unsigned to = page->count++; to > at; to--)
        copy_entry(page, to, page, to - 1);
    page->keys[at] = key;
}

static struct page *new_page(struct hp_pool *pages, unsigned height)
{
    struct page *page = hp_pool_get(pages);
    page->count = 0;
    page->height = (uint16_t)height;
    return page;
}

static void split_child(struct page *parent, unsigned at, struct hp_pool *pages)
{
    struct page *lower = parent->values[at].child;
    struct page *upper = new_page(pages, lower->height);
    for (unsigned from = PAGE_LEVELS / 2; from < PAGE_LEVELS; from++)
        copy_entry(upper, from - PAGE_LEVELS / 2, lower, from);
    lower->count = PAGE_LEVELS / 2;
    upper->count = PAGE_LEVELS - PAGE_LEVELS / 2;
    insert_entry(parent, at + 1, upper->keys[0]);
    parent->values[at + 1].child = upper;
}

/* Full pages are split on the way down, so that there is always room for what a split adds. */
uint64_t ladder_add(struct page **root, struct hp_pool *pages, uint32_t key, uint32_t shares)
{
    struct page *page = *root;
    if (!page) {
        page = *root = new_page(pages, 0);
    } else if (page->count == PAGE_LEVELS) {
        *root = new_page(pages, page->height + 1u);
        insert_entry(*root, 0, 0);
        (*root)->values[0].child = page;
        page = *root;
    }
    while (page->height) {
        unsigned at = child_for(page, key);
        if (page->values[at].child->count == PAGE_LEVELS) {
            split_child(page, at, pages);
            at += key >= page->keys[at + 1];
        }
        page = page->values[at].child;
    }

    unsigned at = count_up_to(page, 0, key);
    if (at && page->keys[at - 1] == key)
        return page->values[at - 1].shares += shares;
    insert_entry(page, at, key);
    return page->values[at].shares = shares;
}

/* A page is freed when it empties, and never merged: levels near the touch soon come back. */
static uint64_t subtract(struct page *page, struct hp_pool *pages, uint32_t key, uint32_t shares)
{
    unsigned at = child_for(page, key);
    uint64_t left;
    if (page->height) {
        struct page *child = page->values[at].child;
        left = subtract(child, pages, key, shares);
        if (child->count)
            return left;
        hp_pool_put(pages, child);
    } else if ((left = page->values[at].shares -= shares)) {
        return left;
    }
    for (page->count--; at < page->count; at++)
        copy_entry(page, at, page, at + 1);
    return left;
}

uint64_t ladder_subtract(struct page **root, struct hp_pool *pages, uint32_t key, uint32_t shares)
{
    uint64_t left = subtract(*root, pages, key, shares);
    for (struct page *top; (top = *root) && top->count <= (top->height ? 1 : 0);) {
        *root = top->count ? top->values[0].child : NULL;
        hp_pool_put(pages, top);
    }
    return left;
}

size_t ladder_read(const struct page *page, struct level *levels, size_t max_count)
{
    size_t count = 0;
    for (unsigned at = page ? page->count : 0; at-- && count < max_count;) {
        if (page->height)
            count += ladder_read(page->values[at].child, levels + count, max_count - count);
        else
            levels[count++] = (struct level){page->keys[at], page->values[at].shares};
    }
    return count;
}
