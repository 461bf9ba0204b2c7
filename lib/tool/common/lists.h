/* Arrays that grow, and their sorting. */
#ifndef LISTS_H
#define LISTS_H

#include "tool/common/text.h"

#include <stdint.h>
#include <stdlib.h>
#include <sys/param.h>

/* Room doubles whenever count reaches a power of two, so no capacity needs keeping. */
static inline void *with_room(void *items, size_t count, size_t size_bytes)
{
    if (items && count & (count - 1))
        return items;
    return allocated(reallocarray(items, count ? 2 * count : 1, size_bytes));
}

#define APPEND(items, count, value)                                                                \
    ((items) = with_room(items, count, sizeof *(items)), (items)[(count)++] = (value))

/* For qsort(). */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static inline int by_rising_u64(const void *a, const void *b)
{
    return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

/* The nearest-rank value, in thousandths; sorts the values. 0 if there are none. */
static inline uint64_t rank_of(uint64_t *values, size_t count, unsigned thousandths)
{
    if (!count)
        return 0;
    qsort(values, count, sizeof *values, by_rising_u64);
    return values[(count * thousandths + 999) / 1000 - 1];
}

#endif
