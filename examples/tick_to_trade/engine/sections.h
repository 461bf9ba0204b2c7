/* Gathers the keys of the [limits.SYMBOL] sections, and makes a table of them. */
#ifndef SECTIONS_H
#define SECTIONS_H

#include "orders/limits.h"

struct override {
    char symbol[SYMBOL_BYTES];
    size_t offset; /* in a struct symbol_limits */
    uint64_t value;
    size_t source; /* the file or assignment, counted from 0; a later one wins */
    int line;
};

struct overrides {
    struct override *items;
    size_t count, capacity;
};

/* Makes a symbol as the feed has it, in capitals. False unless the text could be one. */
bool symbol_parse(char symbol[SYMBOL_BYTES], const char *text);

/* False if there is no memory. */
bool overrides_add(struct overrides *overrides, struct override override);

/* Sorts them. Returns one that repeats a key of the same section and source, or NULL. */
const struct override *overrides_sort(struct overrides *overrides);

/* Needs them sorted. False if there is no memory. Release the table with sections_free(). */
bool sections_make(struct sections *sections, const struct overrides *overrides,
                   const struct symbol_limits *usual);
void sections_free(struct sections sections);

#endif
