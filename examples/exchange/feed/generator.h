/* A seeded ITCH day with the shape of a real one: see docs/trading/tick-to-trade.md. */
#ifndef GENERATOR_H
#define GENERATOR_H

#include "venues/nasdaq/itch.h"

#define MAX_MESSAGES_PER_PACKET 11
#define GENERATOR_SYMBOLS 8000

struct generated_order {
    uint64_t reference;
    uint32_t shares;
    uint32_t price;
    uint16_t locate;
    uint8_t side;
};

struct generator {
    uint64_t random;
    uint64_t count; /* of messages so far */
    uint64_t reference, lagging_reference;
    bool lagged;
    size_t target_orders;
    size_t live_count;
    struct generated_order *live; /* roughly oldest first */
    uint32_t fair_price[GENERATOR_SYMBOLS + 1];
    unsigned char message[64];
};

/* The books fill up to live_orders, and then stay just under that. */
size_t generator_footprint(size_t live_orders);
void generator_init(struct generator *generator, struct hp_arena *arena, uint64_t seed,
                    size_t live_orders);

/* market must have had every earlier message applied. The message lasts until the next call. */
struct span generator_next(struct generator *generator, const struct market *market);

#endif
