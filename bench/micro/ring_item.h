/* Each file of a ring is compiled twice: for items of ITEM_WORDS = 1 and 7.
 *
 * It defines SUBJECT, struct queue, queue_open(), queue_close(), try_push() and try_pop(), and then
 * includes ring_loops.h, so that every ring is driven by the same code. With BATCHES it also has
 * push_some() and pop_some(). With BLOCKING its two calls wait by themselves.
 */
#ifndef RING_ITEM_H
#define RING_ITEM_H

#include "bench.h"

#define SLOTS 4096
#define BATCH 32

/* In C++ each file needs types of its own, or the linker would merge their templates. */
#ifdef __cplusplus
#define LOCAL(...)                                                                                 \
    namespace                                                                                      \
    {                                                                                              \
    __VA_ARGS__;                                                                                   \
    }
#else
#define LOCAL(...) __VA_ARGS__;
#endif

LOCAL(struct item { uint64_t words[ITEM_WORDS]; })

#endif
