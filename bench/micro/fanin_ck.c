#include "fanin_item.h"

#include <ck_ring.h>

#define SUBJECT "ck_ring"

CK_RING_PROTOTYPE(items, item)

struct queue {
    struct ck_ring ring;
    HP_ALIGNED(HP_APART_BYTES) struct item items[SLOTS];
};

static struct queue *queue_open(void)
{
    struct hp_arena *arena = bench_arena(sizeof(struct queue), HP_PAGES_SMALL);
    ck_ring_init((struct ck_ring *)arena->base, SLOTS);
    return (struct queue *)arena->base;
}

#define queue_close(queue) (void)(queue)
#define try_push(queue, lane, from)                                                                \
    CK_RING_ENQUEUE_MPSC(items, &(queue)->ring, (queue)->items, (struct item *)(from))
#define try_pop(queue, to) CK_RING_DEQUEUE_MPSC(items, &(queue)->ring, (queue)->items, to)

#include "one_way.h"
