/* What was sent and when it was due, so that an answer can be tied to its tick. */
#ifndef SENT_H
#define SENT_H

#include <hotpath/arena.h>

struct sent_packet {
    uint64_t due_ns, sent_ns;
    uint64_t sequence; /* of its first message; for a probe, of the next message to come */
    uint16_t size_bytes;
    bool is_probe;
    bool wants_answer;
    bool answered;
};

/* Holds the latest mask + 1 packets, numbered from 0. */
struct sent_packets {
    struct sent_packet *entries;
    uint64_t mask;
    uint64_t count;
};

static inline struct sent_packet *sent_at(const struct sent_packets *sent, uint64_t number)
{
    bool held = number < sent->count && sent->count - number <= sent->mask + 1;
    return held ? &sent->entries[number & sent->mask] : NULL;
}

static inline void sent_add(struct sent_packets *sent, struct sent_packet entry)
{
    sent->entries[sent->count++ & sent->mask] = entry;
}

/* The packet that carried a message which has been sent, or NULL if that is too long ago. */
static inline struct sent_packet *sent_find(const struct sent_packets *sent, uint64_t sequence)
{
    uint64_t low = sent->count > sent->mask ? sent->count - sent->mask - 1 : 0;
    uint64_t high = sent->count;

    /* Nearly every answer is to the latest packet. */
    if (high && sent_at(sent, high - 1)->sequence <= sequence)
        low = high;
    while (low < high) {
        uint64_t middle = low + (high - low) / 2;
        if (sent_at(sent, middle)->sequence <= sequence)
            low = middle + 1;
        else
            high = middle;
    }
    return sent_at(sent, low - 1);
}

#endif
