/* One symbol's book, as strategies and risk checks read it. Nothing is matched, so it may be
 * crossed. Prices have four implied decimals.
 */
#ifndef BOOK_H
#define BOOK_H

#include <hotpath/arch.h>

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

HP_BEGIN_DECLS

#define SYMBOL_BYTES 8 /* padded with spaces, and not terminated */
#define NOT_TRADING 1  /* the first bit of halts. A decoder may use the others. */

enum side {
    BID,
    ASK
};

struct level {
    uint32_t price;
    uint64_t shares;
};

struct book {
    char symbol[SYMBOL_BYTES];
    uint32_t index;       /* from 0, in order of appearance: for tables kept beside the books */
    uint32_t last_price;  /* of the latest print; 0 before the first */
    uint32_t prior_price; /* of the one before it */
    uint32_t cross_price; /* of the latest cross with shares; 0 before one */
    uint8_t halts;        /* a bit for each reason; a book is halted until told that it trades */

    /* The rest is the market's own. */
    bool listed; /* it has had an order or a trade */
    bool named;  /* for good: a halt's symbol stands only until another message gives one */
    uint16_t locate;
    uint32_t orders;
    struct book_side {
        struct page *root;
        uint64_t best_shares; /* 0 for an empty side */
        uint32_t best_key;
    } sides[2];
    uint64_t top_changes;
    __extension__ unsigned __int128 volume;
};

/* A side's keys and prices, converted either way. On both sides a higher key is better. */
static inline uint32_t side_flip(uint32_t side, uint32_t key_or_price)
{
    return side == ASK ? ~key_or_price : key_or_price;
}

/* Hot. Both are 0 for an empty side. */
static inline uint64_t best_shares(const struct book *book, enum side side)
{
    return book->sides[side].best_shares;
}

static inline uint32_t best_price(const struct book *book, enum side side)
{
    return best_shares(book, side) ? side_flip(side, book->sides[side].best_key) : 0;
}

/* Hot. Copies up to max_count levels, best first, and returns how many. */
size_t book_levels(const struct book *book, enum side side, struct level *levels, size_t max_count);

/* Hot. A copy that another thread may read. It lacks the deep levels, which stay the market's. */
static inline void book_copy_top(struct book *copy, const struct book *book)
{
    *copy = *book;
    copy->sides[BID].root = copy->sides[ASK].root = NULL;
}

HP_END_DECLS

#endif
