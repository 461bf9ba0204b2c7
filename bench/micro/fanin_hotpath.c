#include "fanin_item.h"

#include <hotpath/fanin.h>

#define SUBJECT "hotpath"

struct queue {
    struct hp_fanin fanin;
};

static struct queue *open_lanes(size_t lanes)
{
    struct hp_arena *arena = bench_arena(
        sizeof(struct queue) + hp_fanin_footprint(lanes, sizeof(struct item), SLOTS / LANES),
        HP_PAGES_SMALL);
    struct queue *queue = hp_arena_alloc(arena, sizeof *queue, _Alignof(struct queue));
    bench_require(hp_fanin_init(&queue->fanin, arena, lanes, sizeof(struct item), SLOTS / LANES,
                                &bench_error));
    return queue;
}

#define queue_open() open_lanes(LANES)
#define queue_close(queue) (void)(queue)
#define try_push(queue, lane, from)                                                                \
    hp_ring_push(&(queue)->fanin.lanes[lane].producer, from, sizeof(struct item))
#define try_pop(queue, to) hp_fanin_pop(&(queue)->fanin, to, sizeof(struct item))

#include "one_way.h"

static void *open_idle(const struct bench_round *round)
{
    return open_lanes((size_t)round->variant);
}

static bool poll_idle(struct bench_round *round)
{
    struct queue *queue = round->state;
    bool right = true;
    bench_resume();
    for (uint64_t left = round->operations; left; left--) {
        right &= !hp_fanin_peek(&queue->fanin);
        BENCH_KEEP(right);
    }
    bench_pause();
    return right;
}

__attribute__((constructor)) static void add_idle(void)
{
    bench_add((struct bench_subject){"fanin.idle_4", SUBJECT, .variant = 4, .operations = 100000,
                                     .open = open_idle, .run = poll_idle});
    bench_add((struct bench_subject){"fanin.idle_64", SUBJECT, .variant = 64, .operations = 100000,
                                     .open = open_idle, .run = poll_idle});
}
