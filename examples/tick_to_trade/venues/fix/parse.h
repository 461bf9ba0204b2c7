/* Finds the FIX messages in a stream of bytes, and reads their fields in place. All hot. */
#ifndef FIX_PARSE_H
#define FIX_PARSE_H

#include "venues/venue.h"

#include <string.h>

HP_BEGIN_DECLS

#define SOH '\001'
#define FIX_MAX_BYTES 65536 /* a longer message is taken for a garbled one */

/* The fields that we read. parse.c has their tags. */
enum fix_field {
    FIX_SKIPPED,
    FIX_VERSION,
    FIX_TYPE,
    FIX_NUMBER,
    FIX_SENDER,
    FIX_TARGET,
    FIX_SENDING_TIME,
    FIX_FIRST_SENDING_TIME,
    FIX_POSSIBLE_DUPLICATE,
    FIX_POSSIBLE_RESEND,
    FIX_BEGIN_NUMBER,
    FIX_NEW_NUMBER,
    FIX_GAP_FILL,
    FIX_TEST_ID,
    FIX_RESET,
    FIX_HEARTBEAT_S,
    FIX_PASSWORD,
    FIX_TEXT,
    FIX_CLIENT_ID,
    FIX_OLD_CLIENT_ID,
    FIX_ORDER_ID,
    FIX_EXECUTION_ID,
    FIX_CHANGED_EXECUTION_ID,
    FIX_TRANSACTION_TYPE,
    FIX_EXECUTION_TYPE,
    FIX_STATUS,
    FIX_SYMBOL,
    FIX_SYMBOL_SUFFIX,
    FIX_SIDE,
    FIX_QUANTITY,
    FIX_PRICE,
    FIX_TIME_IN_FORCE,
    FIX_EXPIRE_TIME,
    FIX_OPEN_SHARES,
    FIX_TOTAL_FILLED,
    FIX_LAST_SHARES,
    FIX_LAST_PRICE,
    FIX_LIQUIDITY,
    FIX_REASON, /* for a reject of any of the four kinds */
    FIX_RESPONSE_TO,
    FIX_REFUSED_NUMBER,
    FIX_REFUSED_ID,
    FIX_FIELD_COUNT
};

struct fix_message {
    size_t size;      /* with its header and trailer */
    uint64_t present; /* a bit for each field. Of a repeated tag, the first counts */
    struct span fields[FIX_FIELD_COUNT];
};

enum fix_framing {
    FIX_INCOMPLETE,
    FIX_WHOLE,
    FIX_GARBLED, /* its length, sum or fields are wrong; size is how many bytes to skip */
};

enum fix_framing fix_parse(struct span bytes, struct fix_message *message);

/* The sum of the bytes, modulo 256. */
unsigned fix_checksum(const unsigned char *bytes, size_t size);

static inline bool fix_has(const struct fix_message *message, enum fix_field field)
{
    return message->present >> field & 1;
}

/* It has no bytes if the field is absent. */
static inline struct span fix_text(const struct fix_message *message, enum fix_field field)
{
    const struct span none = {(const unsigned char *)"", 0};
    return fix_has(message, field) ? message->fields[field] : none;
}

/* 0 unless the field is a single character. */
static inline unsigned char fix_char(const struct fix_message *message, enum fix_field field)
{
    struct span text = fix_text(message, field);
    return text.size == 1 ? text.data[0] : 0;
}

static inline bool fix_equals(struct span text, const char *wanted)
{
    return text.size == strlen(wanted) && !memcmp(text.data, wanted, text.size);
}

/* Reads up to 18 digits, and returns how many there were. */
static inline size_t fix_read_digits(struct span text, uint64_t *number)
{
    size_t at = 0, most = text.size < 18 ? text.size : 18;
    uint64_t value = 0;
    for (unsigned digit; at < most && (digit = (unsigned)(text.data[at] - '0')) < 10; at++)
        value = value * 10 + digit;
    *number = value;
    return at;
}

/* These return false if the text is absent, malformed or too large. A whole number may have a
 * fraction of zeros. A price is rounded to four decimals, and a time is cut to whole seconds since
 * 1970.
 */
static inline bool fix_read_whole(struct span text, uint64_t *number)
{
    size_t at = fix_read_digits(text, number);
    if (HP_UNLIKELY(at < text.size) && at && text.data[at] == '.')
        while (++at < text.size && text.data[at] == '0') {
        }
    return at && at == text.size;
}

bool fix_read_price(struct span text, uint32_t *price);
bool fix_read_time(struct span text, uint64_t *seconds);

/* 0 if the field is absent or no whole number. */
static inline uint64_t fix_number(const struct fix_message *message, enum fix_field field)
{
    uint64_t number;
    return fix_read_whole(fix_text(message, field), &number) ? number : 0;
}

HP_END_DECLS

#endif
