#include "orders/decisions.h"
#include "book/market.h"

#include <inttypes.h>

void decisions_write(FILE *file, const struct order *order)
{
    fprintf(file, "%" PRIu64 ",%s,%c,%u,%u\n", order->cause, text_of_symbol(order->symbol).text,
            order->side == BID ? 'B' : 'S', order->shares, order->price);
}
