#include "venues/fix/write.h"
#include "common/units.h"

#include <endian.h>

/* Every message begins 8=FIX.4.x|9=000|35=? */
enum {
    LENGTH_AT = 12,
    BODY_AT = 16,
    TYPE_AT = 19,
    MILLISECONDS_AT = 18, /* in a time */
};

bool fix_part_add(struct fix_part *part, const char *tag, const char *value)
{
    size_t tag_bytes = strlen(tag), value_bytes = strlen(value);
    if (part->size + 2 + tag_bytes + value_bytes > sizeof part->bytes)
        return false;
    unsigned char *at = fix_put_bytes(fix_put_char(part->bytes + part->size, SOH), tag, tag_bytes);
    part->size = (size_t)(fix_put_bytes(fix_put_char(at, '='), value, value_bytes) - part->bytes);
    return true;
}

bool fix_writer_init(struct fix_writer *writer, bool is_44, const char *sender, const char *target,
                     const struct fix_part *more)
{
    struct fix_part *head = &writer->head;
    *writer = (struct fix_writer){.is_44 = is_44, .second = UINT64_MAX};
    head->size = strlen("8=FIX.4.2");
    memcpy(head->bytes, is_44 ? "8=FIX.4.4" : "8=FIX.4.2", head->size);
    if (!fix_part_add(head, "9", "000") || !fix_part_add(head, "35", "?") ||
        !fix_part_add(head, "49", sender) || !fix_part_add(head, "56", target) ||
        head->size + more->size > sizeof head->bytes)
        return false;
    head->size = (size_t)(fix_put_part(head->bytes + head->size, more) - head->bytes);
    return fix_part_add(head, "34", "");
}

/* The eight decimal digits of a number below 100,000,000, one in each byte and the first lowest. */
static inline uint64_t eight_digits(uint32_t number)
{
    uint64_t fours = number / 10000 | (uint64_t)(number % 10000) << 32;
    uint64_t hundreds = fours * 10486 >> 20 & UINT64_C(0x0000007F0000007F);
    uint64_t twos = hundreds | (fours - 100 * hundreds) << 16;
    uint64_t tens = twos * 103 >> 10 & UINT64_C(0x000F000F000F000F);
    return tens | (twos - 10 * tens) << 8;
}

/* The last count of eight digits. */
static inline unsigned char *put_digits(unsigned char *at, uint64_t digits, unsigned count)
{
    uint64_t text = htole64((digits | UINT64_C(0x3030303030303030)) >> 8 * (8 - count));
    memcpy(at, &text, sizeof text);
    return at + count;
}

static inline unsigned char *put_short_number(unsigned char *at, uint32_t number)
{
    uint64_t digits = eight_digits(number);
    return put_digits(at, digits, 8 - (unsigned)__builtin_ctzll(digits | UINT64_C(1) << 56) / 8);
}

unsigned char *fix_put_number(unsigned char *at, uint64_t number)
{
    const uint64_t limit = 100000000;
    if (HP_LIKELY(number < limit))
        return put_short_number(at, (uint32_t)number);
    uint64_t high = number / limit;
    at = high < limit ? put_short_number(at, (uint32_t)high)
                      : put_digits(put_short_number(at, (uint32_t)(high / limit)),
                                   eight_digits((uint32_t)(high % limit)), 8);
    return put_digits(at, eight_digits((uint32_t)(number % limit)), 8);
}

/* With two decimals, or four if it needs them. */
unsigned char *fix_put_price(unsigned char *at, uint32_t price)
{
    at = fix_put_char(put_short_number(at, price / 10000), '.');
    return put_digits(at, eight_digits(price % 10000), 4) - (price % 100 ? 0 : 2);
}

unsigned char *fix_put_symbol(unsigned char *at, const char symbol[SYMBOL_BYTES])
{
    uint64_t word;
    memcpy(&word, symbol, sizeof word);
    memcpy(at, symbol, SYMBOL_BYTES);
    return at + SYMBOL_BYTES -
           __builtin_clzll((le64toh(word) ^ UINT64_C(0x2020202020202020)) | 1) / 8;
}

/* The date comes from a year that begins in March, and a cycle of 400 years. */
unsigned char *fix_put_time(unsigned char *at, uint64_t wall_ns)
{
    uint32_t days = (uint32_t)(wall_ns / NS_PER_DAY) + 719468, of_cycle = days % 146097;
    uint32_t year = (of_cycle - of_cycle / 1460 + of_cycle / 36524 - of_cycle / 146096) / 365;
    uint32_t of_year = of_cycle - (365 * year + year / 4 - year / 100);
    uint32_t month = (5 * of_year + 2) / 153, day = of_year - (153 * month + 2) / 5 + 1;
    uint32_t ms = (uint32_t)(wall_ns % NS_PER_DAY / NS_PER_MS);
    year += days / 146097 * 400 + (month >= 10);
    at = put_digits(at, eight_digits((year * 100 + (month + 2) % 12 + 1) * 100 + day), 8);
    at = put_digits(fix_put_char(at, '-'), eight_digits(ms / 3600000), 2);
    at = put_digits(fix_put_char(at, ':'), eight_digits(ms / 60000 % 60), 2);
    at = put_digits(fix_put_char(at, ':'), eight_digits(ms / 1000 % 60), 2);
    return put_digits(fix_put_char(at, '.'), eight_digits(ms % 1000), 3);
}

static inline void put_three_digits(unsigned char *at, unsigned number)
{
    at[0] = (unsigned char)('0' + number / 100);
    at[1] = (unsigned char)('0' + number / 10 % 10);
    at[2] = (unsigned char)('0' + number % 10);
}

unsigned char *fix_begin(struct fix_writer *writer, unsigned char *room, char type, uint64_t number,
                         uint64_t wall_ns)
{
    if (HP_UNLIKELY(wall_ns / NS_PER_S != writer->second)) {
        unsigned char time[FIX_TIME_BYTES + 8];
        writer->second = wall_ns / NS_PER_S;
        fix_put_time(time, wall_ns);
        memcpy(writer->time, time, FIX_TIME_BYTES);
    }
    put_three_digits(writer->time + MILLISECONDS_AT, (unsigned)(wall_ns % NS_PER_S / NS_PER_MS));
    unsigned char *at = fix_put_number(fix_put_part(room, &writer->head), number);
    room[TYPE_AT] = (unsigned char)type;
    return fix_put_now(FIX_PUT(at, "52="), writer);
}

size_t fix_finish(unsigned char *room, unsigned char *end)
{
    *end++ = SOH;
    size_t body_bytes = (size_t)(end - room) - BODY_AT;
    put_three_digits(room + LENGTH_AT, (unsigned)body_bytes);
    if (HP_UNLIKELY(body_bytes < 100))
        memmove(room + LENGTH_AT, room + LENGTH_AT + 1, (size_t)(--end - room) - LENGTH_AT);
    unsigned sum = fix_checksum(room, (size_t)(end - room));
    put_three_digits(fix_put_bytes(end, "10=", 3), sum);
    end[6] = SOH;
    return (size_t)(end - room) + 7;
}
