/* Arrays that grow by one item at a time. */
#ifndef HP_LIB_ARRAY_H
#define HP_LIB_ARRAY_H

#include <stdlib.h>

/* Returns the array, perhaps moved, with room for count + 1 items; or NULL, and items is as it was.
 * items is NULL or came from here. The room doubles whenever count is a power of two, so the caller
 * keeps no capacity.
 */
static inline void *array_grow(void *items, size_t count, size_t item_bytes)
{
    if (items && count & (count - 1))
        return items;
    return reallocarray(items, count ? 2 * count : 1, item_bytes);
}

#endif
