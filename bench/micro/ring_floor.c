/* The least that can carry an item between cores: a bare store to a fresh line, which the other
 * side polls. It has no flow control, so it can only answer one item at a time.
 */
#include "ring_item.h"

#define SUBJECT "floor"
#define LATENCY_ONLY

struct queue {
    HP_ALIGNED(HP_APART_BYTES) uint64_t sent;
    HP_ALIGNED(HP_APART_BYTES) uint64_t received;
    HP_ALIGNED(HP_APART_BYTES) struct line {
        HP_ALIGNED(HP_CACHE_LINE_BYTES) uint64_t number;
        struct item item;
    } lines[SLOTS];
};

static struct queue *queue_open(void)
{
    return hp_arena_alloc(bench_arena(sizeof(struct queue), HP_PAGES_SMALL), sizeof(struct queue),
                          _Alignof(struct queue));
}

static void queue_close(struct queue *queue)
{
    (void)queue;
}

static inline bool try_push(struct queue *queue, const struct item *item)
{
    struct line *line = &queue->lines[queue->sent % SLOTS];
    line->item = *item;
    __atomic_store_n(&line->number, ++queue->sent, __ATOMIC_RELEASE);
    return true;
}

static inline bool try_pop(struct queue *queue, struct item *item)
{
    const struct line *line = &queue->lines[queue->received % SLOTS];
    if (__atomic_load_n(&line->number, __ATOMIC_ACQUIRE) <= queue->received)
        return false;
    *item = line->item;
    queue->received++;
    return true;
}

#include "ring_loops.h"
