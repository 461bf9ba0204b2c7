/* Gives ids to the OUCH 4.2 tokens that are not ours, such as those of orders entered by hand. */
#ifndef TOKENS_H
#define TOKENS_H

#include "venues/nasdaq/ouch.h"

#define MAX_FOREIGN_TOKENS 4096

/* Our own ids lie below this. A replay meets the tokens in the same order, so they keep theirs. */
#define FIRST_FOREIGN_ID (UINT64_C(1) << 55)

struct tokens {
    size_t count;
    unsigned char texts[MAX_FOREIGN_TOKENS][OUCH_TOKEN_BYTES];
};

/* False if there is no room for another. */
static inline bool token_read(struct tokens *tokens, const unsigned char *text, uint64_t *id)
{
    if (HP_LIKELY(hex_read(text, id) && *id < FIRST_FOREIGN_ID))
        return true;
    size_t index = 0;
    while (index < tokens->count && memcmp(tokens->texts[index], text, OUCH_TOKEN_BYTES) != 0)
        index++;
    if (index == MAX_FOREIGN_TOKENS)
        return false;
    if (index == tokens->count)
        memcpy(tokens->texts[tokens->count++], text, OUCH_TOKEN_BYTES);
    *id = FIRST_FOREIGN_ID + index;
    return true;
}

/* NULL for an id that is not one of these. */
static inline const unsigned char *token_of(const struct tokens *tokens, uint64_t id)
{
    return id - FIRST_FOREIGN_ID < tokens->count ? tokens->texts[id - FIRST_FOREIGN_ID] : NULL;
}

#endif
