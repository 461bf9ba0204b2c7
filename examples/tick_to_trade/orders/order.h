/* What a strategy knows of its orders. */
#ifndef ORDER_H
#define ORDER_H

#include "book/book.h"

HP_BEGIN_DECLS

/* Times in force. Any other value is a number of seconds. */
#define IMMEDIATE_OR_CANCEL 0
#define MARKET_HOURS 99998
#define SYSTEM_HOURS 99999

/* Names an order for its strategy, through all its replacements. 0 names none. */
typedef uint64_t order_handle;

enum fate_kind {
    ACCEPTED,
    REPLACED,
    REPLACE_REJECTED, /* the order stays as it was */
    REJECTED,
    FILLED,
    CANCELED,
    FILL_CHANGED, /* the venue broke an earlier fill, or corrected its shares or price; no handle */
};

/* What a reply did to an order. The position and the ledger already show it. */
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
