#include "venues/nasdaq/codecs.h"

/* Both versions give a type the same meaning, but for G. The types that are left out are notices.
 * So is the answer to a mass cancel, since each order that it hits gets a reply of its own.
 */
static const uint8_t kinds[OUCH_TYPES] = {
    ['A'] = REPLY_ACCEPTED, ['U'] = REPLY_REPLACED,  ['J'] = REPLY_REJECTED,  ['E'] = REPLY_FILLED,
    ['G'] = REPLY_FILLED,   ['C'] = REPLY_CANCELED,  ['D'] = REPLY_PREVENTED, ['M'] = REPLY_RESIZED,
    ['B'] = REPLY_BROKEN,   ['F'] = REPLY_CORRECTED, ['Q'] = REPLY_NEXT_ID,
};

/* The liquidity flags that say that our order was resting. */
#define MAKER_CODES "AJWabcefgjkxy4578"

static bool read_id(const struct ouch_version *version, struct tokens *tokens,
                    const unsigned char *at, uint64_t *id)
{
    if (version->id_bytes == OUCH_TOKEN_BYTES)
        return token_read(tokens, at, id);
    *id = get32(at);
    return true;
}

static bool is_one_of(unsigned char code, const char *codes)
{
    return code && strchr(codes, code);
}

bool ouch_read_reply(const struct ouch_version *version, struct tokens *tokens, struct span message,
                     struct reply *reply)
{
    const struct ouch_layout *at = ouch_layout_of(version->replies, message);
    const unsigned char *bytes = message.data;
    if (!at)
        return false;
    uint64_t price = at->price ? ouch_read_price(version, bytes + at->price) : 0;
    *reply = (struct reply){.kind = kinds[bytes[0]],
                            .venue_ns = get64(bytes + OUCH_TIME),
                            .has_reference = at->reference != 0,
                            .reference = at->reference ? get64(bytes + at->reference) : 0,
                            .match = at->match ? get64(bytes + at->match) : 0,
                            .side = at->side && bytes[at->side] != 'B' ? ASK : BID,
                            .shares = at->shares ? get32(bytes + at->shares) : 0,
                            .price = (uint32_t)price};
    if (at->symbol)
        memcpy(reply->symbol, bytes + at->symbol, SYMBOL_BYTES);
    if (bytes[0] == 'G' && version == &ouch50)
        reply->kind = REPLY_NOTICE;
    if (reply->kind == REPLY_REJECTED)
        reply->reason = version == &ouch50 ? get16(bytes + at->code - 1) : bytes[at->code];
    if (reply->kind == REPLY_FILLED || reply->kind == REPLY_CORRECTED)
        reply->is_maker = is_one_of(bytes[at->code], MAKER_CODES);
    if (reply->kind == REPLY_ACCEPTED || reply->kind == REPLY_REPLACED)
        reply->is_short = is_one_of(bytes[at->side], "TE");
    if (at->state && bytes[at->state] == 'D')
        reply->shares = 0;
    if (bytes[0] == 'S' && bytes[at->code] == 'E')
        reply->kind = REPLY_DAY_OVER;
    return price <= UINT32_MAX && reply->shares <= OUCH_MAX_SHARES &&
           (!at->side || is_one_of(bytes[at->side], "BSTE")) &&
           (!at->state || is_one_of(bytes[at->state], "LD")) &&
           (!at->id || read_id(version, tokens, bytes + at->id, &reply->id)) &&
           (!at->old_id || read_id(version, tokens, bytes + at->old_id, &reply->old_id));
}
