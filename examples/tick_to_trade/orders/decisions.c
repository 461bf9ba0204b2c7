#include "orders/decisions.h"
#include "book/market.h"
#include "common/cli.h"

#include <inttypes.h>

int decisions_open(FILE **file, const char *path, struct hp_error *err)
{
    int rc = output_open(file, path, err);
    if (*file)
        fputs("sequence,symbol,side,shares,price\n", *file);
    return rc;
}

void decisions_write(FILE *file, const struct order *order)
{
    if (!file)
        return;
    fprintf(file, "%" PRIu64 ",", order->id);
    print_symbol(order->symbol, file);
    fprintf(file, ",%c,%u,%u\n", order->side, order->shares, order->price);
}
