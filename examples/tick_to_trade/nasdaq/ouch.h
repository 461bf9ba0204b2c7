/* OUCH 4.2 orders, each in a SoupBinTCP packet: length, type, payload. */
#ifndef OUCH_H
#define OUCH_H

#include "nasdaq/itch.h"

#include <stdbool.h>

struct order {
    uint64_t id; /* becomes the token: the sequence number of the message that caused the order */
    char symbol[SYMBOL_BYTES];
    uint32_t shares;
    uint32_t price;
    uint32_t time_in_force_s; /* 0: immediate or cancel */
    char side;                /* B or S */
};

enum {
    SOUP_TYPE = 2,
    SOUP_HEADER_BYTES = 3,

    OUCH_TOKEN_BYTES = 14,
    OUCH_MAX_SHARES = 999999,
    OUCH_MAX_PRICE = 1999999900,

    OUCH_REQUEST_TOKEN = 1,
    OUCH_ENTER_SIDE = 15,
    OUCH_ENTER_SHARES = 16,
    OUCH_ENTER_SYMBOL = 20,
    OUCH_ENTER_PRICE = 28,
    OUCH_ENTER_TIME_IN_FORCE = 32,
    OUCH_ENTER_TAIL = 36,
    OUCH_ENTER_BYTES = 49,
    OUCH_CANCEL_SHARES = 15, /* how many should remain */
    OUCH_CANCEL_BYTES = 19,

    OUCH_REPLY_TOKEN = 9,
    OUCH_REPLY_SHARES = 23, /* of E and C: an increment */
    OUCH_EXECUTED_PRICE = 27,
    OUCH_ACCEPTED_SHARES = 24,
    OUCH_ACCEPTED_STATE = 64,
    OUCH_ACCEPTED_BYTES = 66,
    OUCH_EXECUTED_BYTES = 40,
    OUCH_CANCELED_BYTES = 28,
    OUCH_REJECTED_BYTES = 24,
};

/* Writes a Soup header, and returns where the payload goes. */
static inline unsigned char *soup_begin(unsigned char *packet, char type, size_t payload_bytes)
{
    put16(packet, (uint16_t)(payload_bytes + 1));
    packet[SOUP_TYPE] = (unsigned char)type;
    return packet + SOUP_HEADER_BYTES;
}

/* Whether some bytes are exactly one Soup packet. No Mold packet is: its session is text. */
static inline bool is_soup(struct span packet)
{
    return packet.size >= SOUP_HEADER_BYTES && get16(packet.data) == packet.size - 2;
}

/* Eight hexadecimal digits at once: spread the nibbles over bytes, then lift 10-15 to A-F. */
static inline uint64_t hex_digits(uint32_t value)
{
    uint64_t bytes = (value | (uint64_t)value << 16) & 0x0000FFFF0000FFFF;
    bytes = (bytes | bytes << 8) & 0x00FF00FF00FF00FF;
    bytes = (bytes | bytes << 4) & 0x0F0F0F0F0F0F0F0F;
    uint64_t letters = (bytes + 0x0606060606060606) >> 4 & 0x0101010101010101;
    return bytes + 0x3030303030303030 + letters * 7;
}

/* A token is the id's low 56 bits in hexadecimal. */
static inline void ouch_write_token(unsigned char *token, uint64_t id)
{
    put64(token, hex_digits((uint32_t)(id >> 24)));
    put64(token + 6, hex_digits((uint32_t)id));
}

static inline bool ouch_read_token(const unsigned char *token, uint64_t *id)
{
    *id = 0;
    for (int i = 0; i < OUCH_TOKEN_BYTES; i++) {
        bool letter = token[i] >= 'A' && token[i] <= 'F';
        if (!letter && (token[i] < '0' || token[i] > '9'))
            return false;
        *id = *id << 4 | (uint64_t)(token[i] - (letter ? 'A' - 10 : '0'));
    }
    return true;
}

/* Returns the packet's size. */
static inline size_t ouch_write_enter(unsigned char *packet, const struct order *order)
{
    /* The account's default firm; displayed; principal; no sweep; no minimum; no cross; not retail.
     */
    static const char tail[] = "    YPN\0\0\0\0NN";
    unsigned char *message = soup_begin(packet, 'U', OUCH_ENTER_BYTES);
    message[0] = 'O';
    ouch_write_token(message + OUCH_REQUEST_TOKEN, order->id);
    message[OUCH_ENTER_SIDE] = (unsigned char)order->side;
    put32(message + OUCH_ENTER_SHARES, order->shares);
    memcpy(message + OUCH_ENTER_SYMBOL, order->symbol, SYMBOL_BYTES);
    put32(message + OUCH_ENTER_PRICE, order->price);
    put32(message + OUCH_ENTER_TIME_IN_FORCE, order->time_in_force_s);
    memcpy(message + OUCH_ENTER_TAIL, tail, OUCH_ENTER_BYTES - OUCH_ENTER_TAIL);
    return SOUP_HEADER_BYTES + OUCH_ENTER_BYTES;
}

static inline size_t ouch_write_cancel(unsigned char *packet, uint64_t id)
{
    unsigned char *message = soup_begin(packet, 'U', OUCH_CANCEL_BYTES);
    message[0] = 'X';
    ouch_write_token(message + OUCH_REQUEST_TOKEN, id);
    put32(message + OUCH_CANCEL_SHARES, 0);
    return SOUP_HEADER_BYTES + OUCH_CANCEL_BYTES;
}

#endif
