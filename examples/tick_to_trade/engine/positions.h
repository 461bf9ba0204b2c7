/* Lists of positions, and their CSV file: symbol,shares and an optional cost for each share. */
#ifndef POSITIONS_H
#define POSITIONS_H

#include "orders/ledger.h"

#include <hotpath/error.h>

#include <stdio.h>

#define MAX_POSITIONS 65536

/* All zero is an empty list. Release the items with free(). */
struct positions {
    struct position *items;
    size_t count, capacity;
};

/* Returns 0 or -ENOMEM. */
int positions_add(struct positions *positions, struct position position, struct hp_error *err);

void positions_sort(struct positions *positions);

/* Needs a sorted list. NULL if the symbol is not in it. */
struct position *positions_find(const struct positions *positions, const char *symbol);

/* The list comes out sorted, and without the symbols that are flat. */
int positions_read(struct positions *positions, const char *path, struct hp_error *err);
void positions_write(const struct positions *positions, FILE *out);

#endif
