/* The price levels of one side of a book, at full depth: a B+-tree of fixed-size pages from a pool.
 *
 * A usual side is one page: a short sorted array with the best at the back. A deep one, or one with
 * stub quotes, costs a few more pages a change, never a long move or walk.
 */
#ifndef LADDER_H
#define LADDER_H

#include "book/book.h"

#include <hotpath/pool.h>

#define PAGE_LEVELS 15

/* The most pages that one ladder_add() takes: one for each layer of the tree, and a new root. */
#define LADDER_SPARE_PAGES 32

/* A key is a price, or for an ask its complement, so that on both sides higher is better. */
struct page {
    uint32_t keys[PAGE_LEVELS]; /* rising; above a leaf, the lowest that each child may hold */
    uint16_t count;
    uint16_t height; /* 0 for a leaf */
    union {
        uint64_t shares;
        struct page *child;
    } values[PAGE_LEVELS];
};

/* *root is NULL for an empty side. Each returns the shares at the key afterwards. */
uint64_t ladder_add(struct page **root, struct hp_pool *pages, uint32_t key, uint32_t shares);
uint64_t ladder_subtract(struct page **root, struct hp_pool *pages, uint32_t key, uint32_t shares);

/* Copies up to max_count levels, best first and with keys for prices, and returns how many. */
size_t ladder_read(const struct page *page, struct level *levels, size_t max_count);

#endif
