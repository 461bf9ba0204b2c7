/* Orders and replies in OUCH's bytes. A request is a whole Soup packet, and a reply is a payload.
 */
#ifndef CODECS_H
#define CODECS_H

#include "venues/nasdaq/tokens.h"

/* Each writer returns how many bytes it wrote. */
struct codec {
    const struct ouch_version *version;
    size_t (*write[REQUEST_KINDS])(unsigned char *bytes, const struct order *order);
    size_t (*write_query)(unsigned char *bytes); /* for REPLY_NEXT_ID; NULL if there is none */
};
extern const struct codec ouch42_codec, ouch50_codec;

static inline unsigned char ouch_side(const struct order *order)
{
    return order->side == BID ? 'B' : order->is_short ? 'T' : 'S';
}

/* False for a reply that it does not understand. */
bool ouch_read_reply(const struct ouch_version *version, struct tokens *tokens, struct span message,
                     struct reply *reply);

/* reasons.c */
void ouch42_explain(const struct session *session, uint64_t reason, char text[MAX_REASON_BYTES]);
void ouch50_explain(const struct session *session, uint64_t reason, char text[MAX_REASON_BYTES]);

#endif
