/* The levels of one side of a book: the best few beside the book's head, and the rest in a ladder.
 *
 * A level goes down only when the top has no room, and comes up only when the top is empty. So a
 * thin book never touches a page, and a deep one seldom moves a level.
 */
#ifndef SIDE_H
#define SIDE_H

#include "book/ladder.h"

#define TOP_FULL ((1u << TOP_LEVELS) - 1)

static inline struct book_side empty_side(void)
{
    struct book_side side = {.deep.ceiling = INT32_MIN};
    for (unsigned at = 0; at < TOP_LEVELS; at++)
        side.keys[at] = INT32_MIN;
    return side;
}

static inline bool is_deep(const struct book_side *side, int32_t key)
{
    return key < side->deep.ceiling;
}

/* Makes room in a full top for a new key, unless that would be its worst: then it becomes deep. */
void side_spill(struct book_side *side, struct hp_pool *pages, int32_t key);

/* Needs an empty top, and deep levels. */
void side_refill(struct book_side *side, struct hp_pool *pages);

static inline unsigned top_matches(const struct book_side *side, int32_t key)
{
    return keys_equal_4(side->keys, key) & side->used;
}

/* The key's place, else the first free one, else TOP_LEVELS. */
static inline unsigned place_in_top(const struct book_side *side, int32_t key)
{
    return (unsigned)__builtin_ctz(top_matches(side, key) | ~(unsigned)side->used << 16) % 16;
}

/* These three return whether the best price or its size changed. */

static inline bool top_add(struct book_side *side, unsigned at, int32_t key, uint64_t shares)
{
    bool best = key >= side->keys[side->best];
    side->keys[at] = key;
    side->shares[at] += shares;
    side->used |= (uint8_t)(1u << at);
    side->best = (uint8_t)(best ? at : side->best);
    return best;
}

static ALWAYS_INLINE bool side_add(struct book_side *side, struct hp_pool *pages, int32_t key,
                                   uint32_t shares)
{
    if (!is_deep(side, key)) {
        unsigned at = place_in_top(side, key);
        if (HP_LIKELY(at < TOP_LEVELS))
            return top_add(side, at, key, shares);
        side_spill(side, pages, key);
        if (!is_deep(side, key))
            return top_add(side, place_in_top(side, key), key, shares);
    }
    ladder_add(&side->deep, pages, key, shares);
    return false;
}

/* Needs a level with at least that many shares. */
static ALWAYS_INLINE bool side_subtract(struct book_side *side, struct hp_pool *pages, int32_t key,
                                        uint32_t shares)
{
    if (is_deep(side, key)) {
        ladder_subtract(&side->deep, pages, key, shares);
        return false;
    }
    unsigned at = (unsigned)__builtin_ctz(top_matches(side, key));
    bool changed = (at == side->best) & (shares != 0);
    bool gone = !(side->shares[at] -= shares);
    side->keys[at] = gone ? INT32_MIN : key;
    side->used ^= (uint8_t)((unsigned)gone << at);

    /* The low bits tell the place, and put a real key of INT32_MIN above a free one. */
    int64_t best = INT64_MIN;
#pragma GCC unroll 4
    for (unsigned place = 0; place < TOP_LEVELS; place++) {
        int64_t rank =
            (int64_t)side->keys[place] * 256 + (side->used & 1u << place) * TOP_LEVELS + place;
        best = rank > best ? rank : best;
    }
    side->best = (uint8_t)(best & (TOP_LEVELS - 1));
    if (HP_UNLIKELY(!side->used & (side->deep.root != NULL)))
        side_refill(side, pages);
    return changed;
}

#endif
