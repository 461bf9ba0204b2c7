#include "ring_item.h"

#include <rte_ring.h>
#include <rte_ring_peek_zc.h>

#define SUBJECT "rte_ring"
#define BATCHES
#define FILLS
#define DRAINS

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
    rte_ring_sc_dequeue_burst_elem(&(queue)->ring, to, sizeof(struct item), (unsigned)(count), NULL)

/* The zero-copy calls give their items in two pieces where the ring wraps. */
static inline size_t fill_some(struct queue *queue, uint64_t number, size_t most)
{
    struct rte_ring_zc_data room = {0};
    unsigned count = rte_ring_enqueue_zc_burst_elem_start(&queue->ring, sizeof(struct item),
                                                          (unsigned)most, &room, NULL);
    if (!count)
        return 0;
    for (unsigned i = 0; i < room.n1; i++)
        ((struct item *)room.ptr1)[i] = numbered(number++);
    for (unsigned i = 0; room.ptr2 && i < count - room.n1; i++)
        ((struct item *)room.ptr2)[i] = numbered(number++);
    rte_ring_enqueue_zc_elem_finish(&queue->ring, count);
    return count;
}

static inline size_t drain_some(struct queue *queue, struct tally *tally)
{
    struct rte_ring_zc_data items = {0};
    unsigned count = rte_ring_dequeue_zc_burst_elem_start(&queue->ring, sizeof(struct item), SLOTS,
                                                          &items, NULL);
    if (!count)
        return 0;
    for (unsigned i = 0; i < items.n1; i++)
        count_item(tally, (struct item *)items.ptr1 + i);
    for (unsigned i = 0; items.ptr2 && i < count - items.n1; i++)
        count_item(tally, (struct item *)items.ptr2 + i);
    rte_ring_dequeue_zc_elem_finish(&queue->ring, count);
    return count;
}

#include "ring_loops.h"
