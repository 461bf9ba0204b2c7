#include "engine/sections.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

bool symbol_parse(char symbol[SYMBOL_BYTES], const char *text)
{
    size_t length = strlen(text);
    memset(symbol, ' ', SYMBOL_BYTES);
    for (size_t i = 0; i < length; i++) {
        if (i == SYMBOL_BYTES || text[i] <= ' ' || text[i] > '~' || strchr("\"',;", text[i]))
            return false;
        symbol[i] = (char)toupper(text[i]);
    }
    return length;
}

bool overrides_add(struct overrides *overrides, struct override override)
{
    if (overrides->count == overrides->capacity) {
        size_t capacity = 2 * overrides->capacity + 64;
        struct override *items = reallocarray(overrides->items, capacity, sizeof *items);
        if (!items)
            return false;
        overrides->items = items;
        overrides->capacity = capacity;
    }
    overrides->items[overrides->count++] = override;
    return true;
}

static int compare_sizes(size_t a, size_t b)
{
    return (a > b) - (a < b);
}

static int compare_keys(const struct override *a, const struct override *b)
{
    int order = memcmp(a->symbol, b->symbol, SYMBOL_BYTES);
    order = order ? order : compare_sizes(a->offset, b->offset);
    return order ? order : compare_sizes(a->source, b->source);
}

static int compare_overrides(const void *left, const void *right)
{
    const struct override *a = left, *b = right;
    int order = compare_keys(a, b);
    return order ? order : a->line - b->line;
}

const struct override *overrides_sort(struct overrides *overrides)
{
    const struct override *items = overrides->items;
    if (overrides->count)
        qsort(overrides->items, overrides->count, sizeof *items, compare_overrides);
    for (size_t i = 1; i < overrides->count; i++)
        if (!compare_keys(&items[i - 1], &items[i]))
            return &items[i];
    return NULL;
}

static bool begins_section(const struct overrides *overrides, size_t i)
{
    return !i ||
           memcmp(overrides->items[i - 1].symbol, overrides->items[i].symbol, SYMBOL_BYTES) != 0;
}

bool sections_make(struct sections *sections, const struct overrides *overrides,
                   const struct symbol_limits *usual)
{
    size_t count = 0;
    for (size_t i = 0; i < overrides->count; i++)
        count += begins_section(overrides, i);
    struct symbol_section *items = count ? calloc(count, sizeof *items) : NULL;
    *sections = (struct sections){items, 0};
    for (size_t i = 0; items && i < overrides->count; i++) {
        const struct override *override = &overrides->items[i];
        if (begins_section(overrides, i)) {
            memcpy(items[sections->count].symbol, override->symbol, SYMBOL_BYTES);
            items[sections->count++].limits = *usual;
        }
        memcpy((char *)&items[sections->count - 1].limits + override->offset, &override->value,
               sizeof override->value);
    }
    return items || !count;
}

void sections_free(struct sections sections)
{
    free((void *)sections.items);
}
