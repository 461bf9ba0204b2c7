/* DEEP's messages, and the decoder that applies them to a market. Prices have four implied
 * decimals.
 */
#ifndef DEEP_H
#define DEEP_H

#include "venues/iex/transport.h"

enum deep_offset {
    DEEP_CODE = 1, /* an event, a status or flags */
    DEEP_TIME = 2,
    DEEP_SYMBOL = 10,
    DEEP_SHARES = 18,
    DEEP_PRICE = 22,
    DEEP_TRADE_ID = 30,
};

enum {
    DEEP_BID = '8',
    DEEP_ASK = '5',
    DEEP_ENDS_EVENT = 1,  /* a flag of a level */
    DEEP_IS_CROSS = 0x08, /* a flag of a trade */
    DEEP_OPERATIONAL = 2, /* a bit of a book's halts */
};

/* 0 for a type that is newer than this table. */
static inline size_t deep_length(unsigned char type)
{
    static const uint8_t lengths[256] = {
        ['S'] = 10, ['D'] = 31, ['H'] = 22,      ['I'] = 18,      ['O'] = 18,
        ['P'] = 19, ['E'] = 18, [DEEP_BID] = 30, [DEEP_ASK] = 30, ['T'] = 38,
        ['B'] = 38, ['X'] = 26, ['A'] = 80,
    };
    return lengths[type];
}

/* A known type with all its fields. Longer is fine: fields get added at the end. */
static inline bool deep_is_readable(struct span message)
{
    return message.size && deep_length(message.data[0]) - 1 < message.size;
}

/* Since 1970. 0 for a message that cannot be read. */
static inline uint64_t deep_time_ns(struct span message)
{
    uint64_t time_ns = deep_is_readable(message) ? get_le64(message.data + DEEP_TIME) : 0;
    return time_ns <= INT64_MAX ? time_ns : 0;
}

/* Hot. Returns false once a capacity is reached. Levels and trades are staged: see book/levels.h.
 */
bool deep_apply(struct market *market, struct span message, struct market_event *event);

#endif
