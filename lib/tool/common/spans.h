/* Stretches of time that do not overlap, and how much of a window they take. A question costs the
 * logarithm of their number, however many lie in the window.
 */
#ifndef SPANS_H
#define SPANS_H

#include <stddef.h>
#include <stdint.h>

struct window {
    uint64_t start_ns, end_ns;
};

struct spans {
    struct span {
        uint64_t start_ns, end_ns;
        const void *owner;
        uint64_t before_ns; /* the sum of those before it */
    } * items;
    size_t count;
    uint32_t *longest; /* a tournament tree of indices */
};

struct overlap {
    uint64_t total_ns;
    const void *longest; /* the owner of the span with the most time in the window, or NULL */
};

/* Call it once the items are in order. Each loses what it shares with those before it. */
void spans_index(struct spans *spans);
void spans_free(struct spans *spans);

/* The index of the first that ends after this time, or the count. */
size_t spans_after(const struct spans *spans, uint64_t time_ns);

struct overlap spans_overlap(const struct spans *spans, struct window window);

#endif
