/* OUCH 4.2. */
#include "venues/nasdaq/codecs.h"

/* clang-format off */
const struct ouch_version ouch42 = {
    .id_bytes = OUCH_TOKEN_BYTES,
    .price_bytes = 4,
    .requests = {
        ['O'] = {49, .id = 1, .side = 15, .shares = 16, .symbol = 20, .price = 28, .time_in_force = 32},
        ['U'] = {47, .old_id = 1, .id = 15, .shares = 29, .price = 33, .time_in_force = 37},
        ['X'] = {19, .id = 1, .shares = 15},
    },
    .replies = {
        ['S'] = {10, .code = 9},
        ['A'] = {66, .id = 9, .side = 23, .shares = 24, .symbol = 28, .price = 36, .time_in_force = 40, .state = 64,
                 .reference = 49},
        ['U'] = {80, .id = 9, .side = 23, .shares = 24, .symbol = 28, .price = 36, .time_in_force = 40, .state = 64,
                 .reference = 49, .old_id = 65},
        ['J'] = {24, .id = 9, .code = 23},
        ['E'] = {40, .id = 9, .shares = 23, .price = 27, .code = 31, .match = 32},
        ['G'] = {45, .id = 9, .shares = 23, .price = 27, .code = 31, .match = 32},
        ['F'] = {41, .id = 9, .shares = 23, .price = 27, .code = 31, .match = 32},
        ['B'] = {32, .id = 9, .match = 23, .code = 31},
        ['C'] = {28, .id = 9, .shares = 23, .code = 27},
        ['D'] = {37, .id = 9, .shares = 23, .code = 27},
        ['M'] = {28, .id = 9, .side = 23, .shares = 24},
        ['P'] = {23, .id = 9},
        ['I'] = {23, .id = 9},
        ['T'] = {36, .id = 9, .price = 23, .code = 27, .reference = 28},
    },
};
/* clang-format on */

static size_t write_enter(unsigned char *packet, const struct order *order)
{
    /* The account's default firm; displayed; principal; no sweep, minimum or cross; not retail. */
    static const char tail[] = "    YPN\0\0\0\0NN";
    const struct ouch_layout *at = &ouch42.requests['O'];
    unsigned char *message = soup_begin(packet, 'U', at->size);
    message[0] = 'O';
    hex_write(message + at->id, order->id);
    message[at->side] = ouch_side(order);
    put32(message + at->shares, order->shares);
    memcpy(message + at->symbol, order->symbol, SYMBOL_BYTES);
    put32(message + at->price, order->price);
    put32(message + at->time_in_force, order->time_in_force_s);
    memcpy(message + at->time_in_force + 4, tail, sizeof tail - 1);
    return SOUP_HEADER_BYTES + (size_t)at->size;
}

static size_t write_replace(unsigned char *packet, const struct order *order)
{
    static const char tail[] = "YN\0\0\0\0"; /* displayed; no sweep or minimum */
    const struct ouch_layout *at = &ouch42.requests['U'];
    unsigned char *message = soup_begin(packet, 'U', at->size);
    message[0] = 'U';
    hex_write(message + at->old_id, order->old_id);
    hex_write(message + at->id, order->id);
    put32(message + at->shares, order->shares + order->filled);
    put32(message + at->price, order->price);
    put32(message + at->time_in_force, order->time_in_force_s);
    memcpy(message + at->time_in_force + 4, tail, sizeof tail - 1);
    return SOUP_HEADER_BYTES + (size_t)at->size;
}

static size_t write_cancel(unsigned char *packet, const struct order *order)
{
    const struct ouch_layout *at = &ouch42.requests['X'];
    unsigned char *message = soup_begin(packet, 'U', at->size);
    message[0] = 'X';
    hex_write(message + at->id, order->id);
    put32(message + at->shares, 0);
    return SOUP_HEADER_BYTES + (size_t)at->size;
}

const struct codec ouch42_codec = {&ouch42,
                                   {[REQUEST_ENTER] = write_enter,
                                    [REQUEST_REPLACE] = write_replace,
                                    [REQUEST_CANCEL] = write_cancel},
                                   NULL};
