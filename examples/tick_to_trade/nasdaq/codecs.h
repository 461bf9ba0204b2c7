/* The gateway's codecs for Nasdaq. A request is a whole Soup packet, and a reply is its payload. */
#ifndef CODECS_H
#define CODECS_H

#include "nasdaq/ouch.h"
#include "orders/order.h"

extern const struct codec ouch42_codec, ouch50_codec;

/* What the two share. */

static inline unsigned char ouch_side(const struct order *order)
{
    return order->side == BID ? 'B' : order->is_short ? 'T' : 'S';
}

bool ouch_read_reply(const struct ouch_version *version, struct span message, struct reply *reply);

#endif
