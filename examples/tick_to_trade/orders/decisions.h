/* The orders and replacements of a run or a replay, as CSV. */
#ifndef DECISIONS_H
#define DECISIONS_H

#include "orders/messages.h"

#include <stdio.h>

/* The sequence number is that of the tick, or 0 if none caused the order. */
#define DECISIONS_HEADER "sequence,symbol,side,shares,price\n"

void decisions_write(FILE *file, const struct order *order);

#endif
