/* The ledger and the gateway's counts, as reports show them. */
#ifndef ACCOUNT_REPORT_H
#define ACCOUNT_REPORT_H

#include "orders/gateway.h"

#include <jansson.h>

static inline double dollars_of(int64_t money)
{
    return (double)money / PRICE_PER_DOLLAR;
}

/* The totals in dollars, and under "symbols" each one that was traded. */
json_t *report_ledger(const struct account *account);

/* Shares by symbol, for those that are not flat. */
json_t *report_positions(const struct account *account);

/* How many orders each risk check refused. */
json_t *report_refusals(const struct gateway *gateway);

/* Why trading was halted before the trader began to stop, or by a fault since. NULL if it was not.
 */
const char *report_halt(const struct gateway *gateway);

#endif
