/* Requests and replies as the trader means them. A venue gives them its own bytes. */
#ifndef MESSAGES_H
#define MESSAGES_H

#include "orders/order.h"

enum request {
    REQUEST_ENTER,
    REQUEST_REPLACE,
    REQUEST_CANCEL,
    REQUEST_KINDS
};

/* A request. A cancel describes the order that it cancels. */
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
    uint8_t request;            /* an enum request */
    bool is_short;
};

/* The most that a venue's protocol can carry. */
struct order_bounds {
    uint64_t max_id; /* a reply can give a higher one to an order that is not ours */
    uint32_t max_shares, max_price;
    uint32_t max_seconds;   /* of a time in force */
    bool beats_each_second; /* so that a venue with nothing to say is not taken for a silent one */
};

/* The shares of a cancel that leaves none. */
#define ALL_SHARES UINT32_MAX

/* These numbers are stored in files, so add new kinds at the end. */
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
    REPLY_UNREADABLE,
    REPLY_CANCEL_REFUSED, /* and the order may still be live */
    REPLY_UNKNOWN_ORDER,  /* a cancel is refused, since the venue has no order with that id */
    REPLY_KINDS
};

static inline bool refuses_a_cancel(enum reply_kind kind)
{
    return kind == REPLY_CANCEL_REFUSED || kind == REPLY_UNKNOWN_ORDER;
}

/* It is stored in files as it is: see docs/reference/formats.md. A field that the venue's message
 * lacks is 0.
 */
struct reply {
    uint8_t kind; /* an enum reply_kind */
    uint8_t side; /* an enum side */
    union {
        uint8_t is_maker;    /* the fill is of an order that was resting */
        uint8_t is_short;    /* the order that is accepted or replaced */
        uint8_t is_live;     /* the venue says so of the order whose cancel it refuses */
        uint8_t follows_gap; /* an order is unknown, and replies about it may have been skipped */
    };
    uint8_t has_reference : 1, has_totals : 1;
    uint32_t session; /* a hash of the name of the venue's session */
    uint32_t shares;  /* now open, if accepted, replaced or resized; else those that it is about */
    uint32_t price;
    uint64_t id;
    union {
        uint64_t old_id;     /* of the order that is replaced; in a reject, of one that is gone */
        uint64_t may_repeat; /* 1 if the fill may have come before under another id */
        uint64_t change_id;  /* the venue's name for this break or correction */
    };
    union {
        uint64_t reference; /* the order's name in the venue's feed */
        struct {            /* with has_totals: the venue's own count of the order */
            uint32_t total_filled;
            uint32_t left_open; /* after a fill, a break or a correction */
        };
    };
    union {
        uint64_t match;    /* the fill's name in the venue's feed */
        uint64_t order_id; /* the venue's name for an order that is accepted or replaced */
        uint64_t reason;   /* the venue's code for a reject */
    };
    char symbol[SYMBOL_BYTES];
    uint64_t number; /* it rises through the venue's session, from 1 */
    uint64_t venue_ns;
};

#endif
