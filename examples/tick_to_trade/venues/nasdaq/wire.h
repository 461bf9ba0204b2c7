/* Big-endian integers at any alignment, as all of Nasdaq's protocols have them. */
#ifndef WIRE_H
#define WIRE_H

#include "venues/venue.h"

#include <endian.h>
#include <stdint.h>
#include <string.h>

#define WIRE_INTEGER(bits)                                                                         \
    static inline uint##bits##_t get##bits(const unsigned char *at)                                \
    {                                                                                              \
        uint##bits##_t value;                                                                      \
        memcpy(&value, at, sizeof value);                                                          \
        return be##bits##toh(value);                                                               \
    }                                                                                              \
    static inline void put##bits(unsigned char *at, uint##bits##_t value)                          \
    {                                                                                              \
        value = htobe##bits(value);                                                                \
        memcpy(at, &value, sizeof value);                                                          \
    }

WIRE_INTEGER(16)
WIRE_INTEGER(32)
WIRE_INTEGER(64)

#endif
