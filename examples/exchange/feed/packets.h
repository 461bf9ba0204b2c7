/* The feed's packets and the requests for them, in MoldUDP64 or in IEX-TP. */
#ifndef PACKETS_H
#define PACKETS_H

#include "venues/iex/transport.h"
#include "venues/nasdaq/mold.h"

#define SESSION "HOTPATH001"
#define IEX_SESSION_NUMBER 0x48500001

/* In the order of feed_format_names. */
enum {
    MARKET_NASDAQ,
    MARKET_IEX
};

struct range {
    uint64_t first, end;
};

struct packet_header {
    struct range messages;
    size_t size; /* of the whole packet */
    uint64_t stream_offset, time_ns;
};

static inline size_t packet_header_bytes(int market)
{
    return market == MARKET_IEX ? IEX_HEADER_BYTES : MOLD_HEADER_BYTES;
}

/* Adds a message at packet + at, and returns where the next one goes. */
static inline size_t packet_append(int market, unsigned char *packet, size_t at,
                                   struct span message)
{
    size_t end = mold_append(packet, at, message);
    if (market == MARKET_IEX)
        put_le16(packet + at, (uint16_t)message.size);
    return end;
}

static inline void packet_write_header(int market, unsigned char *packet,
                                       struct packet_header header)
{
    uint16_t count = (uint16_t)(header.messages.end - header.messages.first);
    if (market != MARKET_IEX) {
        mold_write_header(packet, SESSION, header.messages.first, count);
        return;
    }
    iex_begin_header(packet, IEX_SESSION_NUMBER);
    put_le16(packet + IEX_PAYLOAD_BYTES, (uint16_t)(header.size - IEX_HEADER_BYTES));
    put_le16(packet + IEX_COUNT, count);
    put_le64(packet + IEX_STREAM_OFFSET, header.stream_offset);
    put_le64(packet + IEX_SEQUENCE, header.messages.first);
    put_le64(packet + IEX_SEND_TIME, header.time_ns);
}

/* False unless it is a request of our session. Of IEX's, only those for a single range are read. */
static inline bool packet_read_request(int market, struct span request, struct range *range)
{
    const unsigned char *bytes = request.data;
    unsigned char wanted[IEX_REQUEST_FIRST];
    if (market != MARKET_IEX) {
        if (request.size != MOLD_HEADER_BYTES || memcmp(bytes, SESSION, MOLD_SESSION_BYTES) != 0)
            return false;
        range->first = get64(bytes + MOLD_SEQUENCE);
        range->end = range->first + get16(bytes + MOLD_COUNT);
        return true;
    }
    iex_begin_header(wanted, IEX_SESSION_NUMBER);
    wanted[IEX_REQUEST_KIND] = IEX_BY_SEQUENCE;
    put_le32(wanted + IEX_REQUEST_RANGES, 1);
    if (request.size != IEX_REQUEST_BYTES || memcmp(bytes, wanted, sizeof wanted) != 0)
        return false;
    *range =
        (struct range){get_le64(bytes + IEX_REQUEST_FIRST), get_le64(bytes + IEX_REQUEST_LAST) + 1};
    if (range->end > range->first + IEX_MESSAGES_PER_REQUEST)
        range->end = range->first + IEX_MESSAGES_PER_REQUEST;
    return true;
}

#endif
