#include "fanin_item.h"

#include <rte_ring.h>

#define SUBJECT "rte_ring"

struct queue {
    struct rte_ring ring;
};

static struct queue *queue_open(void)
{
    struct hp_arena *arena =
        bench_arena((size_t)rte_ring_get_memsize_elem(sizeof(struct item), SLOTS), HP_PAGES_SMALL);
    rte_ring_init((struct rte_ring *)arena->base, "bench", SLOTS, RING_F_SC_DEQ);
    return (struct queue *)arena->base;
}

#define queue_close(queue) (void)(queue)
#define try_push(queue, lane, from)                                                                \
    !rte_ring_mp_enqueue_elem(&(queue)->ring, (void *)(from), sizeof(struct item))
#define try_pop(queue, to) !rte_ring_sc_dequeue_elem(&(queue)->ring, to, sizeof(struct item))

#include "one_way.h"
