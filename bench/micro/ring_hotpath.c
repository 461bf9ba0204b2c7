#include "ring_item.h"

#include <hotpath/ring.h>

#define SUBJECT "hotpath"
#define BATCHES
#define BLOCKING

struct queue {
    struct hp_ring ring;
    struct hp_clock clock;
};

static struct queue *queue_open(void)
{
    struct hp_arena *arena = bench_arena(
        sizeof(struct queue) + hp_ring_footprint(sizeof(struct item), SLOTS), HP_PAGES_SMALL);
    struct queue *queue = hp_arena_alloc(arena, sizeof *queue, _Alignof(struct queue));
    bench_require(hp_ring_init(&queue->ring, arena, sizeof(struct item), SLOTS, &bench_error));
    bench_require(hp_clock_init(
        &queue->clock, &(struct hp_clock_opts){.calibration_ns = 1000000, .allow_system = true},
        &bench_error));
    return queue;
}

static void queue_close(struct queue *queue)
{
    hp_ring_close(&queue->ring);
}

/* By the waiting call, as atomic_queue is driven by its own. */
static inline bool try_push(struct queue *queue, const struct item *item)
{
    *(struct item *)hp_ring_reserve_until(&queue->ring.producer, &queue->clock, UINT64_MAX) = *item;
    hp_ring_commit(&queue->ring.producer);
    return true;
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
