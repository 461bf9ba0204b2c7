#include "venues/fix/parse.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#define TRAILER_BYTES 7 /* 10=000 and its separator */
#define MAX_HEAD_BYTES 32
#define DATA_LENGTH 63 /* the next field has that many bytes, which may be separators */
#define BLOCK_BYTES 16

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

static inline bool is_digit(unsigned char byte)
{
    return (unsigned)(byte - '0') < 10;
}

unsigned fix_checksum(const unsigned char *bytes, size_t size)
{
    unsigned sum = 0;
    size_t at = 0;
#ifdef __SSE2__
    __m128i lanes = _mm_setzero_si128();
    for (; at + BLOCK_BYTES <= size; at += BLOCK_BYTES)
        lanes = _mm_add_epi8(lanes, _mm_loadu_si128((const __m128i *)(bytes + at)));
    if (at) { /* the last block again, without the bytes that are counted already */
        const __m128i places = _mm_set_epi8(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
        __m128i last = _mm_loadu_si128((const __m128i *)(bytes + size - BLOCK_BYTES));
        __m128i is_new = _mm_cmplt_epi8(places, _mm_set1_epi8((char)(size - at)));
        lanes = _mm_add_epi8(lanes, _mm_and_si128(last, is_new));
        at = size;
    }
    lanes = _mm_sad_epu8(lanes, _mm_setzero_si128());
    sum = (unsigned)(_mm_cvtsi128_si32(lanes) + _mm_extract_epi16(lanes, 4));
#endif
    for (; at < size; at++)
        sum += bytes[at];
    return sum % 256;
}

/* A bit for each separator in the block. */
static inline uint64_t separators_of_block(const unsigned char *block)
{
#ifdef __SSE2__
    __m128i bytes = _mm_loadu_si128((const __m128i *)block);
    return (unsigned)_mm_movemask_epi8(_mm_cmpeq_epi8(bytes, _mm_set1_epi8(SOH)));
#else
    uint64_t bits = 0;
    for (int i = 0; i < BLOCK_BYTES; i++)
        bits |= (uint64_t)(block[i] == SOH) << i;
    return bits;
#endif
}

/* Likewise for up to 64 bytes. Every message is longer than a block, and nothing past its end is
 * read.
 */
static inline uint64_t separators_from(const unsigned char *at, const unsigned char *message_end)
{
    size_t left = (size_t)(message_end - at), done = 0;
    uint64_t bits = 0;
    if (left >= 64)
        return separators_of_block(at) | separators_of_block(at + 16) << 16 |
               separators_of_block(at + 32) << 32 | separators_of_block(at + 48) << 48;
    for (; done + BLOCK_BYTES <= left; done += BLOCK_BYTES)
        bits |= separators_of_block(at + done) << done;
    if (done < left)
        bits |= separators_of_block(message_end - BLOCK_BYTES) >> (done + BLOCK_BYTES - left)
                                                                      << done;
    return bits;
}

/* Returns where the value begins, or NULL. */
static inline const unsigned char *read_tag(const unsigned char *at, uint32_t *tag)
{
    const unsigned char *first = at;
    if (HP_LIKELY(at[2] == '=' && is_digit(at[0]) && is_digit(at[1]))) {
        *tag = (uint32_t)(at[0] * 10 + at[1] - '0' * 11);
        return at + 3;
    }
    if (at[3] == '=' && is_digit(at[0]) && is_digit(at[1]) && is_digit(at[2])) {
        *tag = (uint32_t)(at[0] * 100 + at[1] * 10 + at[2] - '0' * 111);
        return at + 4;
    }
    for (*tag = 0; is_digit(*at); at++)
        *tag = *tag * 10 + (uint32_t)(*at - '0');
    return *at == '=' && at > first && at - first <= 9 ? at + 1 : NULL;
}

static inline unsigned field_of(uint32_t tag)
{
    return tag < sizeof field_of_tag ? field_of_tag[tag] : FIX_SKIPPED;
}

/* Reads the field that follows one with its length. Returns where the next begins, or NULL. */
HP_COLD static const unsigned char *read_data(struct span length, const unsigned char *end,
                                              struct fix_message *message)
{
    const unsigned char *at = length.data + length.size + 1;
    uint64_t size;
    uint32_t tag;
    if (!fix_read_whole(length, &size))
        return NULL;
    if (!size || at == end)
        return at;
    const unsigned char *value = read_tag(at, &tag);
    if (!value || size >= (size_t)(end - value))
        return NULL;
    at = memchr(value + size, SOH, (size_t)(end - value) - size);
    if (!fix_has(message, field_of(tag))) {
        message->present |= UINT64_C(1) << field_of(tag);
        message->fields[field_of(tag)] = (struct span){value, (size_t)(at - value)};
    }
    return at + 1;
}

/* The separators are found ahead, so that no field has to wait until the one before it is read. The
 * body ends with one.
 */
static bool read_fields(const unsigned char *at, const unsigned char *end,
                        struct fix_message *message)
{
    const unsigned char *base = at;
    uint64_t present = message->present | UINT64_C(1) << DATA_LENGTH;
    uint64_t separators = separators_from(base, end + TRAILER_BYTES);
    while (at < end) {
        uint32_t tag;
        const unsigned char *value = read_tag(at, &tag);
        if (HP_UNLIKELY(!value))
            return false;
        while (HP_UNLIKELY(!separators))
            separators = separators_from(base += 64, end + TRAILER_BYTES);
        at = base + (unsigned)__builtin_ctzll(separators);
        separators &= separators - 1;
        struct span text = {value, (size_t)(at++ - value)};
        unsigned field = field_of(tag);
        if (HP_LIKELY(!(present >> field & 1) && text.size)) {
            present |= UINT64_C(1) << field;
            message->fields[field] = text;
        } else if (HP_UNLIKELY(field == DATA_LENGTH)) {
            message->present = present;
            if (!(at = read_data(text, end, message)))
                return false;
            present = message->present;
            separators = separators_from(base = at, end + TRAILER_BYTES);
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
    return !memcmp(end - 1, "\00110=", 4) && is_digit(end[3]) && is_digit(end[4]) &&
           is_digit(end[5]) && end[6] == SOH &&
           fix_checksum(start, (size_t)(end - start)) ==
               (unsigned)(end[3] * 100 + end[4] * 10 + end[5] - '0' * 111);
}

enum fix_framing fix_parse(struct span bytes, struct fix_message *message)
{
    const unsigned char *start = bytes.data;
    size_t at = 9, body_bytes = 0;
    message->size = 0;
    if (bytes.size < MAX_HEAD_BYTES)
        return FIX_INCOMPLETE; /* no message is so short */
    if (HP_UNLIKELY(start[at] != SOH))
        at = strlen("8=FIXT.1.1");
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

bool fix_read_price(struct span text, uint32_t *price)
{
    static const uint16_t worths[] = {1000, 100, 10, 1};
    uint64_t dollars;
    size_t at = fix_read_digits(text, &dollars), digits = at;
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
