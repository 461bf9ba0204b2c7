/* SoupBinTCP packets: length, type, payload. TCP may split or join them anywhere. */
#ifndef SOUP_H
#define SOUP_H

#include "common/units.h"
#include "venues/nasdaq/wire.h"

#include <hotpath/tcp.h>

enum {
    SOUP_TYPE = 2,
    SOUP_HEADER_BYTES = 3,
    SOUP_MAX_BYTES = 2 + UINT16_MAX,

    LOGIN_USER = 0, /* offsets within the payloads of L, and of A */
    LOGIN_PASSWORD = 6,
    LOGIN_SESSION = 16,
    LOGIN_BYTES = 46,
    LOGIN_ACCEPTED_BYTES = 30,
    SOUP_SESSION_BYTES = 10,
    SOUP_NUMBER_BYTES = 20,

    GLIMPSE_END_BYTES = 1 + SOUP_NUMBER_BYTES, /* the last message of a snapshot */
};

#define SOUP_HEARTBEAT_NS NS_PER_S
#define SOUP_SILENCE_NS (15 * NS_PER_S)

/* Writes a header, and returns where the payload goes. */
static inline unsigned char *soup_begin(unsigned char *packet, char type, size_t payload_bytes)
{
    put16(packet, (uint16_t)(payload_bytes + 1));
    packet[SOUP_TYPE] = (unsigned char)type;
    return packet + SOUP_HEADER_BYTES;
}

struct soup_packet {
    unsigned char type; /* 0 for a packet of no length, which no peer may send */
    struct span payload;
    size_t size;
};

/* False unless the bytes begin with a whole packet. */
static inline bool soup_parse(struct span bytes, struct soup_packet *packet)
{
    if (bytes.size < 2 || bytes.size - 2 < get16(bytes.data))
        return false;
    *packet = (struct soup_packet){.size = (size_t)2 + get16(bytes.data)};
    if (packet->size > 2) {
        packet->type = bytes.data[SOUP_TYPE];
        packet->payload =
            (struct span){bytes.data + SOUP_HEADER_BYTES, packet->size - SOUP_HEADER_BYTES};
    }
    return true;
}

/* Releases the packet before, whose size is in *packet, and gives the next if it is whole. */
static inline bool soup_next(struct hp_tcp *tcp, struct soup_packet *packet)
{
    struct span bytes;
    if (packet->size)
        hp_tcp_release(tcp, packet->size);
    packet->size = 0;
    bytes.data = hp_tcp_peek(tcp, &bytes.size);
    return soup_parse(bytes, packet);
}

/* False if the connection does not take it. */
static inline bool soup_send(struct hp_tcp *tcp, char type, const void *payload, size_t size_bytes)
{
    unsigned char *room = hp_tcp_reserve(tcp, SOUP_HEADER_BYTES + size_bytes);
    if (!room)
        return false;
    memcpy(soup_begin(room, type, size_bytes), payload, size_bytes);
    return hp_tcp_commit(tcp, SOUP_HEADER_BYTES + size_bytes) <= HP_SEND_QUEUED;
}

/* Soup's numbers are decimal text, padded on the left. */
static inline void soup_write_number(unsigned char *at, uint64_t number)
{
    for (int i = SOUP_NUMBER_BYTES - 1; i >= 0; i--, number /= 10)
        at[i] = (unsigned char)(number || i == SOUP_NUMBER_BYTES - 1 ? '0' + number % 10 : ' ');
}

/* Takes spaces on either side. Returns 0 for anything else, or for a number past 64 bits. */
static inline uint64_t soup_read_number(const unsigned char *at)
{
    const unsigned char *end = at + SOUP_NUMBER_BYTES;
    uint64_t number = 0;
    while (at < end && *at == ' ')
        at++;
    for (; at < end && *at >= '0' && *at <= '9'; at++)
        if (__builtin_mul_overflow(number, 10, &number) ||
            __builtin_add_overflow(number, *at - '0', &number))
            return 0;
    while (at < end && *at == ' ')
        at++;
    return at == end ? number : 0;
}

#endif
