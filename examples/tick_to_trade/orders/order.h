/* Orders and replies as the trader means them, and the codec that gives them a venue's bytes. */
#ifndef ORDER_H
#define ORDER_H

#include "book/book.h"

HP_BEGIN_DECLS

/* Times in force. Any other value is a number of seconds. */
#define IMMEDIATE_OR_CANCEL 0
#define MARKET_HOURS 99998
#define SYSTEM_HOURS 99999

/* A new order, or the replacement of one. */
struct order {
    uint64_t id;
    uint64_t old_id; /* 0 unless it is a replacement */
    uint64_t cause;  /* the sequence number of the tick that led to it, or 0 */
    char symbol[SYMBOL_BYTES];
    uint32_t shares; /* that are to be open */
    uint32_t price;
    uint32_t time_in_force_s;
    uint32_t filled, prevented; /* shares of the orders that it replaces */
    uint8_t side;               /* an enum side */
    bool is_short;
};

enum reply_kind {
    REPLY_NOTICE, /* changes no quantity */
    REPLY_ACCEPTED,
    REPLY_REPLACED,
    REPLY_REJECTED,
    REPLY_FILLED,
    REPLY_CANCELED,
    REPLY_PREVENTED, /* cancelled, so as not to trade with ourselves */
    REPLY_RESIZED,
    REPLY_BROKEN,
    REPLY_CORRECTED,
    REPLY_NEXT_ID,
    REPLY_DAY_OVER,
};

struct reply {
    enum reply_kind kind;
    uint64_t id, old_id;
    uint64_t match;
    char symbol[SYMBOL_BYTES];
    enum side side;
    uint32_t shares; /* now open, if accepted, replaced or resized; else those that it is about */
    uint32_t price;
};

#define MAX_REQUEST_BYTES 96

/* A venue's order protocol. Each writer fills up to MAX_REQUEST_BYTES, and returns how many. */
struct codec {
    uint64_t max_id;
    uint32_t max_shares, max_price;
    size_t (*write_enter)(unsigned char *bytes, const struct order *order);
    size_t (*write_replace)(unsigned char *bytes, const struct order *order);
    size_t (*write_cancel)(unsigned char *bytes, uint64_t id);
    size_t (*write_query)(unsigned char *bytes); /* for REPLY_NEXT_ID; NULL if there is none */

    /* False for a reply that it does not understand. */
    bool (*read_reply)(const unsigned char *bytes, size_t size, struct reply *reply);
};

/* Names an order for its strategy, through all its replacements. 0 names none. */
typedef uint64_t order_handle;

enum fate_kind {
    ACCEPTED,
    REPLACED,
    REPLACE_REJECTED, /* the order stays as it was */
    REJECTED,
    FILLED,
    CANCELED,
    FILL_CHANGED, /* the venue broke or corrected an earlier fill; it has no handle */
};

/* What a reply did to an order. The position already shows it. */
struct fate {
    enum fate_kind kind;
    order_handle handle;
    const struct book *book;
    enum side side;
    uint32_t shares;      /* filled or cancelled; what a changed fill now has */
    uint32_t price;       /* of the fill, or else of the order */
    uint32_t open_shares; /* at 0 the order is closed, and its handle names nothing */
};

HP_END_DECLS

#endif
