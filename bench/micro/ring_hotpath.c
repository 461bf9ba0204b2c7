#include "ring_item.h"

#include <hotpath/ring.h>

#define SUBJECT "hotpath"
#define BATCHES
#define BLOCKING /* only so that it gets no second setting to choose from */

struct queue {
    struct hp_ring ring;
};

static struct queue *queue_open(void)
{
    struct hp_arena *arena = bench_arena(
        sizeof(struct queue) + hp_ring_footprint(sizeof(struct item), SLOTS), HP_PAGES_SMALL);
    struct queue *queue = hp_arena_alloc(arena, sizeof *queue, _Alignof(struct queue));
    bench_require(hp_ring_init(&queue->ring, arena, sizeof(struct item), SLOTS, &bench_error));
    return queue;
}

static void queue_close(struct queue *queue)
{
    hp_ring_close(&queue->ring);
}

static inline bool try_push(struct queue *queue, const struct item *item)
{
    return hp_ring_push(&queue->ring.producer, item, sizeof *item);
}

static inline bool try_pop(struct queue *queue, struct item *item)
{
    return hp_ring_pop(&queue->ring.consumer, item, sizeof *item);
}

#define push_some(queue, items, count)                                                             \
    hp_ring_push_batch(&(queue)->ring.producer, items, sizeof(struct item), count)
#define pop_some(queue, items, count)                                                              \
    hp_ring_pop_batch(&(queue)->ring.consumer, items, sizeof(struct item), count)

#include "ring_loops.h"
