/* The orders that fix.encode writes, and the fills that fix.decode reads. */
#ifndef BENCH_FIX_H
#define BENCH_FIX_H

#include "bench.h"

#include <stdio.h>
#include <string.h>

#define FIX_OPERATIONS 100000
#define FIX_FILLS 256

struct numbered_order {
    uint64_t id, wall_ns;
    uint32_t shares, price;
    const char *symbol; /* of four letters, and padded */
    bool buys;
};

/* No price ends in a zero, so that every subject writes the same digits. */
static inline struct numbered_order order_numbered(uint64_t number)
{
    static const char *const symbols[] = {"AAPL    ", "MSFT    ", "NVDA    ", "INTC    "};
    struct numbered_order order = {
        500000000 + number,
        UINT64_C(1798610400000000000) + number * 70000,
        (uint32_t)(100 + number % 900),
        (uint32_t)(900000 + number % 200 * 1000 + number % 9 * 100 + 100),
        symbols[number % 4],
        number % 3 != 0};
    return order;
}

/* A message's size and the last digit of its sum do not depend on the order of its fields. */
static inline uint64_t digest_of_message(const char *text, size_t size)
{
    return size * 256 + (unsigned char)text[size - 2];
}

struct fill_text {
    char bytes[256];
    size_t size;
};

static inline struct fill_text fill_numbered(uint64_t number)
{
    const struct numbered_order order = order_numbered(number);
    unsigned dollars = order.price / 10000, cents = order.price / 100 % 100, sum = 0;
    struct fill_text fill;
    char body[216];
    int size = snprintf(
        body, sizeof body,
        "35=8|34=%lu|49=VENUE|52=20261230-06:00:00.123|56=TRADER|6=%u.%02u|11=%014lX|"
        "14=%u|17=%lu|31=%u.%02u|32=%u|37=%lu|38=%u|39=2|54=%c|55=%.4s|150=F|151=0|",
        1000 + number, dollars, cents, order.id, order.shares, 7000000 + number, dollars, cents,
        order.shares, 3000000 + number, order.shares, order.buys ? '1' : '2', order.symbol);
    fill.size = (size_t)snprintf(fill.bytes, sizeof fill.bytes, "8=FIX.4.4|9=%d|%s", size, body);
    for (size_t i = 0; i < fill.size; i++) {
        fill.bytes[i] = (char)(fill.bytes[i] == '|' ? 1 : fill.bytes[i]);
        sum += (unsigned char)fill.bytes[i];
    }
    fill.size += (size_t)snprintf(fill.bytes + fill.size, 8, "10=%03u\001", sum % 256);
    return fill;
}

#endif
