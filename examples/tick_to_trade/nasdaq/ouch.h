/* Where OUCH 4.2 and 5.0 keep each field. ouch42.c and ouch50.c have the tables. */
#ifndef OUCH_H
#define OUCH_H

#include "nasdaq/soup.h"

enum {
    OUCH_TOKEN_BYTES = 14,
    OUCH_MAX_SHARES = 999999,
    OUCH_MAX_PRICE = 1999999900,
    OUCH_TYPES = 128,
};

/* Offsets from the type byte; 0 for a field that the message lacks. */
struct ouch_layout {
    uint8_t size; /* the least: Nasdaq adds fields at the end. 0 for an unknown type */
    uint8_t id, old_id, side, shares, symbol, price, time_in_force, state, match, code;
};

struct ouch_version {
    size_t id_bytes; /* a token of text, or a number */
    size_t price_bytes;
    struct ouch_layout requests[OUCH_TYPES], replies[OUCH_TYPES];
};
extern const struct ouch_version ouch42, ouch50;

/* NULL unless the message is of a known type, and has all its fields. */
static inline const struct ouch_layout *ouch_layout_of(const struct ouch_layout table[OUCH_TYPES],
                                                       struct span message)
{
    const struct ouch_layout *layout =
        message.size && message.data[0] < OUCH_TYPES ? &table[message.data[0]] : NULL;
    return layout && layout->size && message.size >= layout->size ? layout : NULL;
}

static inline uint64_t ouch_read_price(const struct ouch_version *version, const unsigned char *at)
{
    return version->price_bytes == 8 ? get64(at) : get32(at);
}

/* Eight hexadecimal digits at once: spread the nibbles over bytes, then lift 10-15 to A-F. */
static inline uint64_t hex_digits(uint32_t value)
{
    uint64_t bytes = (value | (uint64_t)value << 16) & 0x0000FFFF0000FFFF;
    bytes = (bytes | bytes << 8) & 0x00FF00FF00FF00FF;
    bytes = (bytes | bytes << 4) & 0x0F0F0F0F0F0F0F0F;
    uint64_t letters = (bytes + 0x0606060606060606) >> 4 & 0x0101010101010101;
    return bytes + 0x3030303030303030 + letters * 7;
}

/* Our tokens are an id's low 56 bits in hexadecimal. */
static inline void ouch_write_token(unsigned char *token, uint64_t id)
{
    put64(token, hex_digits((uint32_t)(id >> 24)));
    put64(token + 6, hex_digits((uint32_t)id));
}

static inline bool ouch_read_token(const unsigned char *token, uint64_t *id)
{
    *id = 0;
    for (int i = 0; i < OUCH_TOKEN_BYTES; i++) {
        bool letter = token[i] >= 'A' && token[i] <= 'F';
        if (!letter && (token[i] < '0' || token[i] > '9'))
            return false;
        *id = *id << 4 | (uint64_t)(token[i] - (letter ? 'A' - 10 : '0'));
    }
    return true;
}

#endif
