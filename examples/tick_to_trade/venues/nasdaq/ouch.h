/* Where OUCH 4.2 and 5.0 keep each field. ouch42.c and ouch50.c have the tables. */
#ifndef OUCH_H
#define OUCH_H

#include "common/hex.h"
#include "venues/nasdaq/soup.h"

enum {
    OUCH_TOKEN_BYTES = HEX_BYTES, /* our tokens are ids, written by hex_write() */
    OUCH_MAX_SHARES = 999999,
    OUCH_MAX_PRICE = 1999999900,
    OUCH_TYPES = 128,
    OUCH_TIME = 1, /* in every reply */

    /* An option of OUCH 5.0: its length, this tag, and the seconds. */
    OUCH_SECONDS_TO_LIVE_TAG = 15,
    OUCH_SECONDS_TO_LIVE_BYTES = 6,
};

/* Offsets from the type byte; 0 for a field that the message lacks. */
struct ouch_layout {
    uint8_t size; /* the least: Nasdaq adds fields at the end. 0 for an unknown type */
    uint8_t id, old_id, side, shares, symbol, price, time_in_force, state, match, code, reference;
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

#endif
