#include "book/side.h"

_Static_assert(sizeof(struct book_side) == 64 &&
                   sizeof(struct book) == 3 * sizeof(struct book_side),
               "a book's head and each of its sides are one cache line");

void side_spill(struct book_side *side, struct hp_pool *pages, int32_t key)
{
    unsigned worst = 0;
    for (unsigned at = 1; at < TOP_LEVELS; at++)
        worst = side->keys[at] < side->keys[worst] ? at : worst;
    if (key < side->keys[worst]) {
        side->deep.ceiling = key + 1;
        return;
    }
    side->deep.ceiling = side->keys[worst] + 1;
    ladder_add(&side->deep, pages, side->keys[worst], side->shares[worst]);
    side->keys[worst] = INT32_MIN;
    side->shares[worst] = 0;
    side->used ^= (uint8_t)(1u << worst);
}

void side_refill(struct book_side *side, struct hp_pool *pages)
{
    for (unsigned at = 0; at < TOP_LEVELS / 2 && side->deep.root; at++) {
        struct keyed_level level = ladder_take_best(&side->deep, pages);
        top_add(side, at, level.key, level.shares);
    }
}

uint64_t book_shares_at(const struct book *book, enum side side, uint32_t price)
{
    const struct book_side *top = &book->sides[side];
    int32_t key = key_of(side, price);
    if (!is_deep(top, key))
        return top_matches(top, key) ? top->shares[__builtin_ctz(top_matches(top, key))] : 0;
    const struct page *leaf = top->deep.root ? leaf_for(&top->deep, key) : NULL;
    return leaf && leaf_matches(leaf, key)
               ? leaf->values[__builtin_ctz(leaf_matches(leaf, key))].shares
               : 0;
}

size_t book_levels(const struct book *book, enum side side, struct level *levels, size_t max_count)
{
    const struct book_side *top = &book->sides[side];
    struct keyed_level sorted[TOP_LEVELS];
    size_t count = 0;
    for (unsigned at = 0; at < TOP_LEVELS; at++)
        if (top->shares[at])
            insert_sorted(sorted, count++, (struct keyed_level){top->keys[at], top->shares[at]});
    count = count < max_count ? count : max_count;
    for (size_t i = 0; i < count; i++)
        levels[i] = (struct level){price_of(side, sorted[i].key), sorted[i].shares};
    return count + ladder_read(&top->deep, side, levels + count, max_count - count);
}
