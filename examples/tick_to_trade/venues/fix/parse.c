#include "venues/fix/parse.h"

#include <endian.h>

#define TRAILER_BYTES 7 /* 10=000 and its separator */
#define MAX_HEAD_BYTES 32
#define DATA_LENGTH 255 /* the next field has that many bytes, which may be separators */
#define ONES UINT64_C(0x0101010101010101)

/* clang-format off */
static const uint8_t field_of_tag[1024] = {
    [35] = FIX_TYPE, [34] = FIX_NUMBER, [49] = FIX_SENDER, [56] = FIX_TARGET,
    [52] = FIX_SENDING_TIME, [122] = FIX_FIRST_SENDING_TIME,
    [43] = FIX_POSSIBLE_DUPLICATE, [97] = FIX_POSSIBLE_RESEND,
    [7] = FIX_BEGIN_NUMBER, [36] = FIX_NEW_NUMBER, [123] = FIX_GAP_FILL, [112] = FIX_TEST_ID,
    [141] = FIX_RESET, [108] = FIX_HEARTBEAT_S, [554] = FIX_PASSWORD, [96] = FIX_PASSWORD, [58] = FIX_TEXT,
    [11] = FIX_CLIENT_ID, [41] = FIX_OLD_CLIENT_ID, [37] = FIX_ORDER_ID,
    [17] = FIX_EXECUTION_ID, [19] = FIX_CHANGED_EXECUTION_ID,
    [20] = FIX_TRANSACTION_TYPE, [150] = FIX_EXECUTION_TYPE, [39] = FIX_STATUS,
    [55] = FIX_SYMBOL, [65] = FIX_SYMBOL_SUFFIX, [54] = FIX_SIDE, [38] = FIX_QUANTITY, [44] = FIX_PRICE,
    [59] = FIX_TIME_IN_FORCE, [126] = FIX_EXPIRE_TIME,
    [151] = FIX_OPEN_SHARES, [14] = FIX_TOTAL_FILLED,
    [32] = FIX_LAST_SHARES, [31] = FIX_LAST_PRICE, [851] = FIX_LIQUIDITY,
    [102] = FIX_REASON, [103] = FIX_REASON, [373] = FIX_REASON, [380] = FIX_REASON,
    [434] = FIX_RESPONSE_TO, [45] = FIX_REFUSED_NUMBER, [379] = FIX_REFUSED_ID,

    [90] = DATA_LENGTH, [93] = DATA_LENGTH, [95] = DATA_LENGTH, [212] = DATA_LENGTH,
    [348] = DATA_LENGTH, [350] = DATA_LENGTH, [352] = DATA_LENGTH, [354] = DATA_LENGTH,
    [356] = DATA_LENGTH, [358] = DATA_LENGTH, [360] = DATA_LENGTH, [362] = DATA_LENGTH,
    [364] = DATA_LENGTH, [445] = DATA_LENGTH, [618] = DATA_LENGTH, [621] = DATA_LENGTH,
};
/* clang-format on */

static inline uint64_t word_at(const unsigned char *at)
{
    uint64_t word;
    memcpy(&word, at, sizeof word);
    return le64toh(word);
}

static inline bool is_digit(unsigned char byte)
{
    return (unsigned)(byte - '0') < 10;
}

/* Each lane of 16 bits adds two bytes of every word. Only its low byte matters. */
unsigned fix_checksum(const unsigned char *bytes, size_t size)
{
    const uint64_t low_bytes = UINT64_C(0x00FF00FF00FF00FF);
    uint64_t lanes = 0;
    size_t at = 0;
    for (; at + 8 <= size; at += 8) {
        uint64_t word = word_at(bytes + at);
        lanes = (lanes + (word & low_bytes) + (word >> 8 & low_bytes)) & low_bytes;
    }
    unsigned sum = (unsigned)(lanes * UINT64_C(0x0001000100010001) >> 48);
    for (; at < size; at++)
        sum += bytes[at];
    return sum % 256;
}

/* The body ends with a separator, and the trailer follows it, so a word can always be read. */
static inline const unsigned char *find_separator(const unsigned char *at)
{
    for (;; at += 8) {
        uint64_t word = word_at(at) ^ SOH * ONES;
        uint64_t zeros = (word - ONES) & ~word & 0x80 * ONES;
        if (zeros)
            return at + __builtin_ctzll(zeros) / 8;
    }
}

static bool read_fields(const unsigned char *at, const unsigned char *end,
                        struct fix_message *message)
{
    uint64_t present = message->present, data_bytes = 0;
    while (at < end) {
        const unsigned char *tag_at = at;
        uint32_t tag = 0;
        while (is_digit(*at))
            tag = tag * 10 + (uint32_t)(*at++ - '0');
        if (HP_UNLIKELY(*at != '=' || at == tag_at || at - tag_at > 9 ||
                        data_bytes >= (size_t)(end - at - 1)))
            return false;
        const unsigned char *value = at + 1;
        at = find_separator(value + data_bytes);
        struct span text = {value, (size_t)(at++ - value)};
        unsigned field = tag < sizeof field_of_tag ? field_of_tag[tag] : FIX_SKIPPED;
        data_bytes = 0;
        if (HP_UNLIKELY(field == DATA_LENGTH)) {
            if (!fix_read_whole(text, &data_bytes))
                return false;
        } else if (!(present >> field & 1) && text.size) {
            present |= UINT64_C(1) << field;
            message->fields[field] = text;
        }
    }
    message->present = present;
    return true;
}

/* Up to the next place where a message could begin. */
static enum fix_framing skip(struct span bytes, struct fix_message *message)
{
    static const char start[] = "8=FIX";
    size_t at = 1;
    for (; at < bytes.size; at++) {
        size_t left = bytes.size - at;
        if (!memcmp(bytes.data + at, start, left < strlen(start) ? left : strlen(start)))
            break;
    }
    message->size = at;
    return FIX_GARBLED;
}

static bool has_trailer(const unsigned char *start, const unsigned char *end)
{
    unsigned sum = fix_checksum(start, (size_t)(end - start));
    const unsigned char wanted[] = {SOH,
                                    '1',
                                    '0',
                                    '=',
                                    (unsigned char)('0' + sum / 100),
                                    (unsigned char)('0' + sum / 10 % 10),
                                    (unsigned char)('0' + sum % 10),
                                    SOH};
    return !memcmp(end - 1, wanted, sizeof wanted);
}

enum fix_framing fix_parse(struct span bytes, struct fix_message *message)
{
    const unsigned char *start = bytes.data;
    size_t at = 5, body_bytes = 0;
    message->size = 0;
    if (bytes.size < MAX_HEAD_BYTES)
        return FIX_INCOMPLETE; /* no message is so short */
    while (at < 12 && start[at] != SOH)
        at++;
    if (memcmp(start, "8=FIX", 5) != 0 || memcmp(start + at, "\0019=", 3) != 0)
        return skip(bytes, message);
    message->fields[FIX_VERSION] = (struct span){start + 2, at - 2};
    message->present = 1 << FIX_SKIPPED | 1 << FIX_VERSION;
    for (at += 3; at < MAX_HEAD_BYTES - 4 && is_digit(start[at]); at++)
        body_bytes = body_bytes * 10 + (size_t)(start[at] - '0');

    size_t size = at + 1 + body_bytes + TRAILER_BYTES;
    if (memcmp(start + at, "\00135=", 4) != 0 || body_bytes < 4 || size > FIX_MAX_BYTES)
        return skip(bytes, message);
    if (size > bytes.size)
        return FIX_INCOMPLETE;
    const unsigned char *end = start + size - TRAILER_BYTES;
    if (!has_trailer(start, end) || !read_fields(start + at + 1, end, message))
        return skip(bytes, message);
    message->size = size;
    return FIX_WHOLE;
}

/* Reads the digits before any point, and returns how many bytes they took. */
static inline size_t read_digits(struct span text, uint64_t *number)
{
    uint64_t value = 0;
    size_t at = 0;
    for (; at < text.size && is_digit(text.data[at]) && value < UINT64_C(100000000000000000); at++)
        value = value * 10 + (uint64_t)(text.data[at] - '0');
    *number = value;
    return at;
}

bool fix_read_whole(struct span text, uint64_t *number)
{
    size_t at = read_digits(text, number);
    if (at && at < text.size && text.data[at] == '.')
        while (++at < text.size && text.data[at] == '0') {
        }
    return at && at == text.size;
}

bool fix_read_price(struct span text, uint32_t *price)
{
    static const uint16_t worths[] = {1000, 100, 10, 1};
    uint64_t dollars;
    size_t at = read_digits(text, &dollars), digits = at;
    uint64_t value = dollars * 10000;
    if (at < text.size && text.data[at] == '.')
        for (size_t place = 0; ++at < text.size && is_digit(text.data[at]); place++, digits++) {
            unsigned digit = (unsigned)(text.data[at] - '0');
            value += place < 4 ? digit * worths[place] : place == 4 && digit >= 5;
        }
    *price = (uint32_t)value;
    return digits && at == text.size && dollars <= UINT32_MAX && value <= UINT32_MAX;
}

/* YYYYMMDD-HH:MM:SS, and perhaps a fraction. */
bool fix_read_time(struct span text, uint64_t *seconds)
{
    static const uint8_t places[] = {0, 2, 4, 6, 9, 12, 15};
    unsigned pairs[sizeof places];
    if (text.size < 17 || text.data[8] != '-')
        return false;
    for (size_t i = 0; i < sizeof places; i++) {
        const unsigned char *pair = text.data + places[i];
        if (!is_digit(pair[0]) || !is_digit(pair[1]))
            return false;
        pairs[i] = (unsigned)(pair[0] - '0') * 10 + (unsigned)(pair[1] - '0');
    }
    /* A year that begins in March has its leap day at the end. */
    uint64_t month = pairs[2], year = pairs[0] * 100 + pairs[1] - (month < 3);
    uint64_t days = year * 365 + year / 4 - year / 100 + year / 400 +
                    (153 * ((month + 9) % 12) + 2) / 5 + pairs[3] - 719469;
    *seconds = ((days * 24 + pairs[4]) * 60 + pairs[5]) * 60 + pairs[6];
    return pairs[0] >= 20 && month >= 1 && month <= 12;
}
