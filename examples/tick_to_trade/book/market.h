/* Every symbol's book, kept from ITCH messages. Nothing is matched, so a book may be crossed. */
#ifndef MARKET_H
#define MARKET_H

#include "book/ladder.h"
#include "book/resting.h"
#include "nasdaq/itch.h"
#include "nasdaq/mold.h"

#include <stdio.h>

enum side {
    BID,
    ASK
};

struct book {
    struct book_side {
        struct page *root;
        uint64_t best_shares; /* 0 for an empty side */
        uint32_t best_key;
    } sides[2];
    uint64_t top_changes;
    uint32_t orders;
    uint8_t halts; /* a bit for each reason; a book is halted until told that it trades */
    bool listed;   /* an order or a trade has named it */
    bool named;

    char symbol[SYMBOL_BYTES];
    uint32_t last_price;  /* of the latest print; 0 before the first */
    uint32_t prior_price; /* of the one before it */
    uint32_t index;       /* from 0, in order of appearance: for tables kept beside the books */
    __extension__ unsigned __int128 volume;
};

/* A side's keys and prices, converted either way. */
static inline uint32_t side_flip(uint32_t side, uint32_t key_or_price)
{
    return side == ASK ? ~key_or_price : key_or_price;
}

/* 0 for an empty side. */
static inline uint32_t best_price(const struct book *book, enum side side)
{
    return book->sides[side].best_shares ? side_flip(side, book->sides[side].best_key) : 0;
}

struct capacities {
    uint64_t symbols;
    uint64_t orders;
    uint64_t pages;
};

/* Twice the peak of a Nasdaq day. */
#define DAY_CAPACITIES ((struct capacities){.symbols = 65536, .orders = 4000000, .pages = 600000})

struct market {
    struct resting_orders resting;
    struct hp_pool pages;
    struct hp_pool books;
    uint32_t *book_by_locate; /* an index plus one, or 0 */
    struct capacities capacities;
    const char *exhausted; /* the option whose capacity was reached; NULL while all is well */
    uint64_t messages;
    uint64_t skipped; /* of an unknown type, or too short */
    uint64_t unknown_references;
    uint64_t ignored_adds;
};

/* What a message did. */
struct market_event {
    const struct book *book; /* the one that it changed or printed on, or NULL */
    uint32_t print_price;
    uint32_t print_shares; /* 0 unless it was a trade on the continuous book */
};

size_t market_footprint(const struct capacities *capacities);
int market_init(struct market *market, struct hp_arena *arena, const struct capacities *capacities,
                struct hp_error *err);

/* Hot. Returns false, with every book as it was before the message, once a capacity is reached. */
bool market_apply(struct market *market, struct span message, struct market_event *event);

/* Hot. Starts to fetch what a packet's messages will touch, so that their cache misses overlap. */
void market_prefetch(const struct market *market, const struct mold *packet);

/* After market_apply() has returned false: says which capacity, and returns -ENOSPC. */
int market_explain_stop(const struct market *market, struct hp_error *err);

/* For CSV: without the padding, and with ? for what could break a row or start a formula. */
void print_symbol(const char symbol[SYMBOL_BYTES], FILE *out);

/* One CSV row a listed book, by rising locate. */
void market_print(const struct market *market, FILE *out);

#endif
