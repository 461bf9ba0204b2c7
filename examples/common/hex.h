/* A number's low 56 bits as text of a fixed width, in hexadecimal. */
#ifndef HEX_H
#define HEX_H

#include <endian.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define HEX_BYTES 14

/* Eight hexadecimal digits at once: spread the nibbles over bytes, then lift 10-15 to A-F. */
static inline uint64_t hex_digits(uint32_t value)
{
    uint64_t bytes = (value | (uint64_t)value << 16) & 0x0000FFFF0000FFFF;
    bytes = (bytes | bytes << 8) & 0x00FF00FF00FF00FF;
    bytes = (bytes | bytes << 4) & 0x0F0F0F0F0F0F0F0F;
    uint64_t letters = (bytes + 0x0606060606060606) >> 4 & 0x0101010101010101;
    return bytes + 0x3030303030303030 + letters * 7;
}

static inline void hex_write(unsigned char *text, uint64_t number)
{
    uint64_t high = htobe64(hex_digits((uint32_t)(number >> 24)));
    uint64_t low = htobe64(hex_digits((uint32_t)number));
    memcpy(text, &high, sizeof high);
    memcpy(text + HEX_BYTES - sizeof low, &low, sizeof low);
}

/* The reverse of hex_digits(), for digits that are right. */
static inline uint32_t hex_value(uint64_t digits)
{
    uint64_t nibbles = ((digits & 0x0F0F0F0F0F0F0F0F) + (digits >> 6 & 0x0101010101010101) * 9) &
                       0x0F0F0F0F0F0F0F0F;
    nibbles = (nibbles | nibbles >> 4) & 0x00FF00FF00FF00FF;
    nibbles = (nibbles | nibbles >> 8) & 0x0000FFFF0000FFFF;
    return (uint32_t)(nibbles | nibbles >> 16);
}

static inline bool hex_read(const unsigned char *text, uint64_t *number)
{
    uint64_t high, low;
    memcpy(&high, text, sizeof high);
    memcpy(&low, text + HEX_BYTES - sizeof low, sizeof low);
    uint32_t high_value = hex_value(be64toh(high)), low_value = hex_value(be64toh(low));
    *number = (uint64_t)high_value << 24 | low_value;
    return hex_digits(high_value) == be64toh(high) && hex_digits(low_value) == be64toh(low);
}

#endif
