/* The design of MengRao's SPSCQueueOPT: each slot is a cache line with a flag, which the producer
 * sets and the consumer clears. The producer looks at the consumer's index only when the slots that
 * it knew to be free have run out. The sizes are constants, as a template's would be.
 * It is built with the flag before the item, as there, and after it.
 */
#include "ring_item.h"

#define SUBJECT "flag_ring"
#if !FLAG_FIRST
#define SETTING "flag last, "
#endif

struct queue {
    HP_ALIGNED(HP_APART_BYTES) struct slot {
#if FLAG_FIRST
        HP_ALIGNED(HP_CACHE_LINE_BYTES) bool is_full;
        struct item item;
#else
        HP_ALIGNED(HP_CACHE_LINE_BYTES) struct item item;
        bool is_full;
#endif
    } slots[SLOTS];
    HP_ALIGNED(HP_APART_BYTES) uint32_t write_at;
    uint32_t known_free;
    HP_ALIGNED(HP_APART_BYTES) uint32_t read_at;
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
    uint32_t at = queue->write_at, room = queue->known_free;
    if (HP_UNLIKELY(!room)) {
        room = (__atomic_load_n(&queue->read_at, __ATOMIC_ACQUIRE) - at - 1) % SLOTS;
        if (!room)
            return false;
    }
    queue->slots[at].item = *item;
    __atomic_store_n(&queue->slots[at].is_full, true, __ATOMIC_RELEASE);
    queue->write_at = (at + 1) % SLOTS;
    queue->known_free = room - 1;
    return true;
}

static inline bool try_pop(struct queue *queue, struct item *item)
{
    uint32_t at = queue->read_at;
    if (!__atomic_load_n(&queue->slots[at].is_full, __ATOMIC_ACQUIRE))
        return false;
    *item = queue->slots[at].item;
    queue->slots[at].is_full = false;
    __atomic_store_n(&queue->read_at, (at + 1) % SLOTS, __ATOMIC_RELEASE);
    return true;
}

#include "ring_loops.h"
