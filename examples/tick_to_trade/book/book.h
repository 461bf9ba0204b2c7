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

/* Two bits of a book's halts. A decoder may use the others. */
#define NOT_TRADING 1
#define OVERPRICED 128 /* it has had a price that does not fit, so it is untradable for good */

enum side {
    BID,
    ASK
};

struct level {
    uint32_t price;
    uint64_t shares;
};

#define TOP_LEVELS 4

/* The market's own. A side's best levels lie here, in one cache line and in no order, so that a
 * change moves nothing. The rest are in a tree.
 */
struct book_side {
    int32_t keys[TOP_LEVELS];    /* INT32_MIN for a free place */
    uint64_t shares[TOP_LEVELS]; /* 0 for a free place */
    struct ladder {
        struct page *root; /* NULL if it has no levels */
        int32_t ceiling;   /* above all of its keys, and at or below those of the top */
        uint16_t height;
    } __attribute__((packed)) deep;
    uint8_t used; /* a bit for each place */
    uint8_t best; /* a place */
};

struct book {
    char symbol[SYMBOL_BYTES];
    uint32_t index;       /* from 0, in order of appearance: for tables kept beside the books */
    uint32_t last_price;  /* of the latest print; 0 before the first */
    uint32_t prior_price; /* of the one before it */
    uint32_t cross_price; /* of the latest cross with shares; 0 before one */
    uint8_t halts;        /* a bit for each reason; a book is halted until told that it trades */
    bool is_restricted;   /* it may be sold short only above the best bid */

    /* The rest is the market's own. */
    bool listed; /* it has had an order or a trade */
    bool named;  /* for good: a halt's symbol stands only until another message gives one */
    uint16_t locate;
    bool is_mid_event; /* some levels are staged: see levels.h */
    uint32_t orders;   /* or levels, where the feed has no orders */
    uint32_t staged;   /* the latest item: an index plus one, or 0 */
    uint64_t top_changes;
    __extension__ unsigned __int128 volume;
    struct book_side sides[2];
};

/* On both sides a higher key is a better price. Keys are signed, as vector comparisons are. */
static inline int32_t key_of(enum side side, uint32_t price)
{
    return (int32_t)(price ^ (0x80000000 - side));
}

static inline uint32_t price_of(enum side side, int32_t key)
{
    return (uint32_t)key ^ (0x80000000 - side);
}

/* Hot. Both are 0 for an empty side. */
static inline uint64_t best_shares(const struct book *book, enum side side)
{
    return book->sides[side].shares[book->sides[side].best];
}

static inline uint32_t best_price(const struct book *book, enum side side)
{
    const struct book_side *levels = &book->sides[side];
    return levels->used ? price_of(side, levels->keys[levels->best]) : 0;
}

/* Hot. Copies up to max_count levels, best first, and returns how many. */
size_t book_levels(const struct book *book, enum side side, struct level *levels, size_t max_count);

/* Hot. 0 if there is no such level. */
uint64_t book_shares_at(const struct book *book, enum side side, uint32_t price);

/* Hot. A copy that another thread may read. Of each side it has the best level, and at most
 * TOP_LEVELS.
 */
static inline void book_copy_top(struct book *copy, const struct book *book)
{
    *copy = *book;
    copy->sides[BID].deep.root = copy->sides[ASK].deep.root = NULL;
}

HP_END_DECLS

#endif
