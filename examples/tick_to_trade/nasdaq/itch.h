/* Nasdaq TotalView-ITCH 5.0: the lengths of all messages, and the offsets of the fields we use.
 * Prices have four implied decimals.
 */
#ifndef ITCH_H
#define ITCH_H

#include "nasdaq/wire.h"

#define SYMBOL_BYTES 8

enum itch_offset {
    ITCH_LOCATE = 1,
    ITCH_TIMESTAMP = 5,  /* 6 bytes */
    ITCH_REFERENCE = 11, /* A F E C X D U P */

    ITCH_STOCK_SYMBOL = 11, /* R H h */
    ITCH_TRADING_STATE = 19,
    ITCH_HALT_MARKET = 19,
    ITCH_HALT_ACTION = 20,

    ITCH_ADD_SIDE = 19, /* A F, and P alike */
    ITCH_ADD_SHARES = 20,
    ITCH_ADD_SYMBOL = 24,
    ITCH_ADD_PRICE = 32,

    ITCH_REDUCE_SHARES = 19, /* E C X */
    ITCH_EXECUTED_PRINTABLE = 31,
    ITCH_EXECUTED_PRICE = 32,

    ITCH_REPLACE_REFERENCE = 19,
    ITCH_REPLACE_SHARES = 27,
    ITCH_REPLACE_PRICE = 31,

    ITCH_CROSS_SHARES = 11, /* 8 bytes */
    ITCH_CROSS_SYMBOL = 19,
    ITCH_CROSS_PRICE = 27,
};

/* 0 for a type that is newer than this table. */
static inline size_t itch_length(unsigned char type)
{
    static const uint8_t lengths[256] = {
        ['S'] = 12, ['R'] = 39, ['H'] = 25, ['Y'] = 20, ['L'] = 26, ['V'] = 35,
        ['W'] = 12, ['K'] = 28, ['J'] = 35, ['h'] = 21, ['A'] = 36, ['F'] = 40,
        ['E'] = 31, ['C'] = 36, ['X'] = 23, ['D'] = 19, ['U'] = 35, ['P'] = 44,
        ['Q'] = 40, ['B'] = 19, ['I'] = 50, ['N'] = 20, ['O'] = 48,
    };
    return lengths[type];
}

/* A known type with all its fields. Longer is fine: fields get added at the end. */
static inline int itch_is_readable(struct span message)
{
    return message.size && itch_length(message.data[0]) - 1 < message.size;
}

#endif
