/* Where a replay's orders go. Each is written down and accepted, and none is checked or filled. */
#ifndef PAPER_H
#define PAPER_H

#include "strategies/context.h"

/* An open order is owed at most an acceptance, a replacement and two cancels. */
#define PAPER_REPLIES (4 * MAX_OPEN_ORDERS)

struct paper {
    struct gateway gateway; /* only its account and its tick are in use */
    FILE *decisions;        /* or NULL */
    uint64_t orders;
    size_t first, count;
    struct reply replies[PAPER_REPLIES];
};

extern const struct order_calls paper_calls;

/* Tells the strategy the fates that were owed at the call. */
void paper_reply(struct paper *paper, struct context *context);

#endif
