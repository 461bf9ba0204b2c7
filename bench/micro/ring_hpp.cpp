/* ring_hotpath.c through hotpath.hpp, to show that the header costs nothing. */
#include "ring_item.h"

#include <hotpath/hotpath.hpp>

#define SUBJECT "hotpath.hpp"
#define BLOCKING

namespace
{
struct queue {
    hp::ring<item> ring;
    hp_clock clock;
};
} // namespace

static queue *queue_open()
{
    hp_arena *arena = bench_arena(sizeof(queue) + hp::ring<item>::footprint(SLOTS), HP_PAGES_SMALL);
    auto *opened = new (hp_arena_alloc(arena, sizeof(queue), alignof(queue))) queue;
    const hp_clock_opts quick = {1000000, true, false};
    bench_require(opened->ring.init(arena, SLOTS, &bench_error));
    bench_require(hp_clock_init(&opened->clock, &quick, &bench_error));
    return opened;
}

static void queue_close(queue *opened)
{
    opened->~queue();
}

/* Like its twin, it relies on a wait without end and tests no answer. */
static inline bool try_push(queue *to, const item *from)
{
    if (!to->ring.emplace_until(&to->clock, UINT64_MAX, *from))
        __builtin_unreachable();
    return true;
}

static inline bool try_pop(queue *from, item *to)
{
    const item *oldest = from->ring.front();
    if (!oldest)
        return false;
    memcpy(to, oldest, sizeof *to); /* as hp_ring_pop() does */
    from->ring.pop();
    return true;
}

#include "ring_loops.h"
