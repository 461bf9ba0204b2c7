/* ITCH messages from a line of text, about one symbol, ACME. Prices are in cents.
 *
 *   A ref B|S shares price    E ref shares [match]    C ref shares Y|N price    X ref shares    D
 * ref U ref new shares price    P shares price [match]  Q shares price            H state         S
 * event
 */
#ifndef TEST_MESSAGES_H
#define TEST_MESSAGES_H

#include "test.h"
#include "venues/nasdaq/itch.h"

#define CENT 100

/* It lasts until the next call. */
static inline struct span message_of(const char *text, uint64_t time_ns)
{
    static unsigned char bytes[64];
    static const char acme[SYMBOL_BYTES] = {'A', 'C', 'M', 'E', ' ', ' ', ' ', ' '};
    char words[5][24] = {""};
    uint32_t n[5];
    sscanf(text, "%23s %23s %23s %23s %23s", words[0], words[1], words[2], words[3], words[4]);
    for (int i = 0; i < 5; i++)
        n[i] = (uint32_t)strtoul(words[i], NULL, 10);
    unsigned char type = (unsigned char)*words[0];
    memset(bytes, 0, sizeof bytes);
    put64(bytes + ITCH_TIMESTAMP - 2, time_ns);
    bytes[0] = type;
    put16(bytes + ITCH_LOCATE, type != 'S');
    put64(bytes + ITCH_REFERENCE, type == 'P' ? 0 : n[1]);
    if (type == 'A' || type == 'P') {
        bytes[ITCH_ADD_SIDE] = type == 'P' ? 'B' : (unsigned char)*words[2];
        put32(bytes + ITCH_ADD_SHARES, n[type == 'P' ? 1 : 3]);
        memcpy(bytes + ITCH_ADD_SYMBOL, acme, SYMBOL_BYTES);
        put32(bytes + ITCH_ADD_PRICE, n[type == 'P' ? 2 : 4] * CENT);
        put64(bytes + ITCH_TRADE_MATCH, n[3]);
    } else if (type == 'U') {
        put64(bytes + ITCH_REPLACE_REFERENCE, n[2]);
        put32(bytes + ITCH_REPLACE_SHARES, n[3]);
        put32(bytes + ITCH_REPLACE_PRICE, n[4] * CENT);
    } else if (type == 'Q') {
        memcpy(bytes + ITCH_CROSS_SYMBOL, acme, SYMBOL_BYTES);
        put32(bytes + ITCH_CROSS_PRICE, n[2] * CENT);
    } else if (type == 'H' || type == 'S') {
        memcpy(bytes + ITCH_STOCK_SYMBOL, acme, SYMBOL_BYTES);
        bytes[type == 'H' ? ITCH_TRADING_STATE : ITCH_SYSTEM_EVENT] = (unsigned char)*words[1];
    } else {
        put32(bytes + ITCH_REDUCE_SHARES, n[2]);
        put64(bytes + ITCH_EXECUTED_MATCH, n[3]);
        bytes[ITCH_EXECUTED_PRINTABLE] = (unsigned char)*words[3];
        put32(bytes + ITCH_EXECUTED_PRICE, n[4] * CENT);
    }
    return (struct span){bytes, itch_length(type)};
}

#endif
