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

static inline bool hex_read(const unsigned char *text, uint64_t *number)
{
    *number = 0;
    for (int i = 0; i < HEX_BYTES; i++) {
        bool letter = text[i] >= 'A' && text[i] <= 'F';
        if (!letter && (text[i] < '0' || text[i] > '9'))
            return false;
        *number = *number << 4 | (uint64_t)(text[i] - (letter ? 'A' - 10 : '0'));
    }
    return true;
}

#endif
