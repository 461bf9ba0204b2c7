/* The counters that have several words. */
#include "runtime/counters/layout.h"

#include <stddef.h>

#define PORT_WORD(field) (offsetof(struct hp_port_counters, field) / sizeof(uint64_t))

void hp_counter_set_ring(struct hp_counter *counter, uint64_t depth, uint64_t capacity,
                         uint64_t full_count)
{
    hp_priv_counter_store(counter, WORD_USED, depth);
    hp_priv_counter_store(counter, WORD_CAPACITY, capacity);
    hp_priv_counter_store(counter, WORD_FULL_COUNT, full_count);
}

void hp_counter_set_usage(struct hp_counter *counter, uint64_t in_use, uint64_t capacity,
                          uint64_t high_water)
{
    hp_priv_counter_store(counter, WORD_USED, in_use);
    hp_priv_counter_store(counter, WORD_CAPACITY, capacity);
    hp_priv_counter_store(counter, WORD_HIGH_WATER, high_water);
}

void hp_counter_set_pool(struct hp_counter *counter, const struct hp_pool *pool)
{
    hp_counter_set_usage(counter, hp_pool_in_use(pool), pool->count, hp_pool_high_water(pool));
}

void hp_counter_set_port(struct hp_counter *counter, const struct hp_port *port,
                         const struct hp_port_counters *counts)
{
    if (counts) {
        uint64_t words[PORT_WORDS];
        memcpy(words, counts, sizeof words);
        for (size_t word = 0; word < PORT_WORDS; word++)
            hp_priv_counter_store(counter, word, words[word]);
        return;
    }
    hp_priv_counter_store(counter, PORT_WORD(received), port->received);
    hp_priv_counter_store(counter, PORT_WORD(sent),
                          port->sends[HP_SEND_SENT] + port->sends[HP_SEND_QUEUED]);
    hp_priv_counter_store(counter, PORT_WORD(send_full), port->sends[HP_SEND_FULL]);
    hp_priv_counter_store(counter, PORT_WORD(send_failed), port->sends[HP_SEND_FAILED]);
}
