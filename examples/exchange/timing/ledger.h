/* What was sent and when it was due, so that an answer can be tied to its tick. */
#ifndef LEDGER_H
#define LEDGER_H

#include <hotpath/arena.h>

struct ledger_entry {
    uint64_t due_ns, sent_ns;
    uint64_t sequence; /* of its first message; for a probe, of the next message to come */
    uint16_t size_bytes;
    bool is_probe;
    bool wants_answer;
    bool answered;
};

/* Holds the latest mask + 1 packets, numbered from 0. */
struct ledger {
    struct ledger_entry *entries;
    uint64_t mask;
    uint64_t count;
};

static inline struct ledger_entry *ledger_at(const struct ledger *ledger, uint64_t number)
{
    bool held = number < ledger->count && ledger->count - number <= ledger->mask + 1;
    return held ? &ledger->entries[number & ledger->mask] : NULL;
}

static inline void ledger_add(struct ledger *ledger, struct ledger_entry entry)
{
    ledger->entries[ledger->count++ & ledger->mask] = entry;
}

/* The packet that carried a message which has been sent, or NULL if that is too long ago. */
static inline struct ledger_entry *ledger_find(const struct ledger *ledger, uint64_t sequence)
{
    uint64_t low = ledger->count > ledger->mask ? ledger->count - ledger->mask - 1 : 0;
    uint64_t high = ledger->count;

    /* Nearly every answer is to the latest packet. */
    if (high && ledger_at(ledger, high - 1)->sequence <= sequence)
        low = high;
    while (low < high) {
        uint64_t middle = low + (high - low) / 2;
        if (ledger_at(ledger, middle)->sequence <= sequence)
            low = middle + 1;
        else
            high = middle;
    }
    return ledger_at(ledger, low - 1);
}

#endif
