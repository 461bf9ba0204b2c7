/* MoldUDP64: session, sequence number of the first message, count, then length-prefixed messages.
 */
#ifndef MOLD_H
#define MOLD_H

#include "venues/nasdaq/wire.h"

#include <stdbool.h>

enum {
    MOLD_SESSION_BYTES = 10,
    MOLD_SEQUENCE = 10,
    MOLD_COUNT = 18,
    MOLD_HEADER_BYTES = 20, /* also the whole of a re-request */
    MOLD_END_OF_SESSION = 0xFFFF,
    MOLD_MAX_BYTES = 1472,
};

/* False if the packet is short or a message overruns it; then none of it can be trusted. */
static inline bool mold_open(struct run *run, struct span packet)
{
    if (packet.size < MOLD_HEADER_BYTES)
        return false;
    uint16_t count = get16(packet.data + MOLD_COUNT);
    run->next = packet.data + MOLD_HEADER_BYTES;
    run->sequence = get64(packet.data + MOLD_SEQUENCE);
    run->ends_session = count == MOLD_END_OF_SESSION;
    run->is_low_first = false;
    run->count = run->ends_session ? 0 : count;

    size_t at = MOLD_HEADER_BYTES;
    for (uint32_t i = 0; i < run->count; i++) {
        if (at + 2 > packet.size)
            return false;
        at += (size_t)2 + get16(packet.data + at);
    }
    return at <= packet.size && run->sequence <= UINT64_MAX - run->count;
}

static inline void mold_write_header(unsigned char *packet, const char *session, uint64_t sequence,
                                     uint16_t count)
{
    memcpy(packet, session, MOLD_SESSION_BYTES);
    put64(packet + MOLD_SEQUENCE, sequence);
    put16(packet + MOLD_COUNT, count);
}

/* Adds a message at packet + at, and returns where the next one goes. */
static inline size_t mold_append(unsigned char *packet, size_t at, struct span message)
{
    put16(packet + at, (uint16_t)message.size);
    memcpy(packet + at + 2, message.data, message.size);
    return at + 2 + message.size;
}

#endif
