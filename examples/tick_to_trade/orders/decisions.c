#include "orders/decisions.h"
#include "book/market.h"

#include <inttypes.h>

void decisions_write(FILE *file, const struct order *order)
{
    fprintf(file, "%" PRIu64 ",", order->cause);
    print_symbol(order->symbol, file);
    fprintf(file, ",%c,%u,%u\n", order->side == BID ? 'B' : 'S', order->shares, order->price);
}
