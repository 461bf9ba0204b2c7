#include "ring_item.h"

#include <rte_ring.h>

#define SUBJECT "rte_ring"
#define BATCHES

struct queue {
    struct rte_ring ring;
};

static struct queue *queue_open(void)
{
    size_t size_bytes = (size_t)rte_ring_get_memsize_elem(sizeof(struct item), SLOTS);
    struct queue *queue =
        hp_arena_alloc(bench_arena(size_bytes, HP_PAGES_SMALL), size_bytes, HP_APART_BYTES);
    rte_ring_init(&queue->ring, "bench", SLOTS, RING_F_SP_ENQ | RING_F_SC_DEQ);
    return queue;
}

static void queue_close(struct queue *queue)
{
    (void)queue;
}

#define try_push(queue, from)                                                                      \
    !rte_ring_sp_enqueue_elem(&(queue)->ring, (void *)(from), sizeof(struct item))
#define try_pop(queue, to) !rte_ring_sc_dequeue_elem(&(queue)->ring, to, sizeof(struct item))
#define push_some(queue, from, count)                                                              \
    rte_ring_sp_enqueue_burst_elem(&(queue)->ring, from, sizeof(struct item), (unsigned)(count),   \
                                   NULL)
#define pop_some(queue, to, count)                                                                 \
    rte_ring_sc_dequeue_burst_elem(&(queue)->ring, to, sizeof(struct item), count, NULL)

#include "ring_loops.h"
