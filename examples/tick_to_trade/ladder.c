#include "ladder.h"

#include <string.h>

/* How many keys are at or below this one. Most changes are near the best, so it looks from there.
 */
static unsigned count_up_to(const struct page *page, uint32_t key)
{
    unsigned count = page->count;
    while (count && page->keys[count - 1] > key)
        count--;
    return count;
}

/* The first child also takes all that is below its own key. */
static unsigned child_for(const struct page *page, uint32_t key)
{
    unsigned count = count_up_to(page, key);
    return count ? count - 1 : 0;
}

static void move_entries(struct page *to, unsigned to_at, const struct page *from, unsigned from_at)
{
    size_t count = from->count - from_at;
    memmove(to->keys + to_at, from->keys + from_at, count * sizeof *to->keys);
    memmove(to->values + to_at, from->values + from_at, count * sizeof *to->values);
}

static void insert_entry(struct page *page, unsigned at, uint32_t key)
{
    move_entries(page, at + 1, page, at);
    page->keys[at] = key;
    page->count++;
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
    move_entries(upper, 0, lower, PAGE_LEVELS / 2);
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

    unsigned at = count_up_to(page, key);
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
    move_entries(page, at, page, at + 1);
    page->count--;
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
