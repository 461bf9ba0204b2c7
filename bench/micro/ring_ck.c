#include "ring_item.h"

#include <ck_ring.h>

#define SUBJECT "ck_ring"

CK_RING_PROTOTYPE(items, item)

struct queue {
    struct ck_ring ring;
    HP_ALIGNED(HP_APART_BYTES) struct item items[SLOTS];
};

static struct queue *queue_open(void)
{
    struct queue *queue = hp_arena_alloc(bench_arena(sizeof *queue, HP_PAGES_SMALL), sizeof *queue,
                                         _Alignof(struct queue));
    ck_ring_init(&queue->ring, SLOTS);
    return queue;
}

static void queue_close(struct queue *queue)
{
    (void)queue;
}

#define try_push(queue, from)                                                                      \
    CK_RING_ENQUEUE_SPSC(items, &(queue)->ring, (queue)->items, (struct item *)(from))
#define try_pop(queue, to) CK_RING_DEQUEUE_SPSC(items, &(queue)->ring, (queue)->items, to)

#include "ring_loops.h"
