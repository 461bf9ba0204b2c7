/* IEX-TP 1: a header of 40 bytes, and then messages, each behind its length. All is little-endian.
 */
#ifndef IEX_TRANSPORT_H
#define IEX_TRANSPORT_H

#include "venues/venue.h"

#include <endian.h>
#include <string.h>

enum {
    IEX_VERSION = 1,
    IEX_DEEP_PROTOCOL = 0x8004,
    IEX_DEEP_CHANNEL = 1,

    /* Offsets. A request for a gap begins as a packet does. */
    IEX_PROTOCOL = 2,
    IEX_CHANNEL = 4,
    IEX_SESSION = 8,
    IEX_PAYLOAD_BYTES = 12,
    IEX_COUNT = 14,
    IEX_STREAM_OFFSET = 16,
    IEX_SEQUENCE = 24,
    IEX_SEND_TIME = 32,
    IEX_HEADER_BYTES = 40,

    IEX_REQUEST_KIND = 1,
    IEX_REQUEST_RANGES = 12,
    IEX_REQUEST_FIRST = 16,
    IEX_REQUEST_LAST = 24, /* it is included */
    IEX_REQUEST_BYTES = 32,
    IEX_BY_SEQUENCE = 1,
    IEX_MESSAGES_PER_REQUEST = 1000,
};

#define IEX_INTEGER(bits)                                                                          \
    static inline uint##bits##_t get_le##bits(const unsigned char *at)                             \
    {                                                                                              \
        uint##bits##_t value;                                                                      \
        memcpy(&value, at, sizeof value);                                                          \
        return le##bits##toh(value);                                                               \
    }                                                                                              \
    static inline void put_le##bits(unsigned char *at, uint##bits##_t value)                       \
    {                                                                                              \
        value = htole##bits(value);                                                                \
        memcpy(at, &value, sizeof value);                                                          \
    }

IEX_INTEGER(16)
IEX_INTEGER(32)
IEX_INTEGER(64)

/* What a packet and a request share. */
static inline void iex_begin_header(unsigned char *bytes, uint32_t session)
{
    bytes[0] = IEX_VERSION;
    bytes[IEX_REQUEST_KIND] = 0;
    put_le16(bytes + IEX_PROTOCOL, IEX_DEEP_PROTOCOL);
    put_le32(bytes + IEX_CHANNEL, IEX_DEEP_CHANNEL);
    put_le32(bytes + IEX_SESSION, session);
}

#endif
