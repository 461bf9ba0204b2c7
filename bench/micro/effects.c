/* What the library's choices of layout are worth: each beside the same code without it. */
#include "bench.h"

#include <hotpath/pool.h>
#include <hotpath/ring.h>

#define CHASED_OBJECTS 256
#define SCATTERED_BYTES ((size_t)256 << 20)

/* False sharing: a stream, with the consumer bumping a counter of its own. In the second subject
 * that lies on the line of the producer's handle, as a carelessly placed field would.
 */
struct shared {
    struct hp_ring ring;
    uint32_t *counter;
    HP_ALIGNED(HP_APART_BYTES) uint32_t apart;
};

static void *open_shared(const struct bench_round *round)
{
    struct hp_arena *arena =
        bench_arena(sizeof(struct shared) + hp_ring_footprint(56, 4096), HP_PAGES_SMALL);
    struct shared *shared = hp_arena_alloc(arena, sizeof *shared, _Alignof(struct shared));
    bench_require(hp_ring_init(&shared->ring, arena, 56, 4096, &bench_error));
    _Static_assert(offsetof(struct hp_ring_producer, limit) < 56, "the line ends in padding");
    shared->counter = round->variant ? (uint32_t *)&shared->ring.producer + 15 : &shared->apart;
    return shared;
}

static bool produce(struct bench_round *round)
{
    struct shared *shared = round->state;
    for (uint64_t words[7] = {0}; words[0] < round->operations; words[0]++)
        while (!hp_ring_push(&shared->ring.producer, words, sizeof words))
            hp_cpu_relax();
    return true;
}

static bool consume(struct bench_round *round)
{
    struct shared *shared = round->state;
    volatile uint32_t *counter = shared->counter;
    bool right = true;
    bench_resume();
    for (uint64_t words[7], number = 0; number < round->operations; number++) {
        while (!hp_ring_pop(&shared->ring.consumer, words, sizeof words))
            hp_cpu_relax();
        right &= words[0] == number;
        ++*counter;
    }
    bench_pause();
    return right;
}

/* Links the pool's objects into one cycle in a scattered order, and returns one of them. */
static void *link_objects(size_t size_bytes, size_t align_bytes, uint32_t count,
                          enum hp_pages pages)
{
    struct hp_pool pool;
    struct hp_pool_opts opts = {align_bytes};
    struct hp_arena *arena = bench_arena(hp_pool_footprint(size_bytes, count, &opts), pages);
    bench_require(hp_pool_init(&pool, arena, size_bytes, count, &opts, &bench_error));
    for (uint32_t i = 0; i < count; i++)
        *(void **)hp_pool_get(&pool) = hp_pool_at(&pool, (i * 1664525 + 1013904223) % count);
    return hp_pool_at(&pool, 0);
}

/* Colouring: at a stride of 1,024 the objects' first lines crowd into a few cache sets. */
static void *open_strided(const struct bench_round *round)
{
    return link_objects(1024, round->variant ? 1024 : 0, CHASED_OBJECTS, HP_PAGES_SMALL);
}

static void *open_scattered(const struct bench_round *round)
{
    return link_objects(64, 0, SCATTERED_BYTES / 64,
                        round->variant ? HP_PAGES_TRANSPARENT : HP_PAGES_SMALL);
}

static bool chase(struct bench_round *round)
{
    void *at = round->state;
    bench_resume();
    for (uint64_t left = round->operations; left; left--)
        at = *(void **)at;
    BENCH_KEEP(at);
    bench_pause();
    return (round->state = at);
}

BENCH_SUBJECTS
{
    static const struct bench_subject subjects[] = {
        {"effect.false_sharing", "hotpath", "apart", 0, 100000, .open = open_shared, .run = consume,
         .partner = produce},
        {"effect.false_sharing", "one line", NULL, 1, 100000, .open = open_shared, .run = consume,
         .partner = produce},
        {"effect.colouring", "hotpath", "1,088 bytes apart", 0, 500000, .open = open_strided,
         .run = chase},
        {"effect.colouring", "1,024 apart", NULL, 1, 500000, .open = open_strided, .run = chase},
        {"effect.huge_pages", "hotpath", "transparent", 1, 30000, .open = open_scattered,
         .run = chase},
        {"effect.huge_pages", "small pages", NULL, 0, 30000, .open = open_scattered, .run = chase},
    };
    for (size_t i = 0; i < sizeof subjects / sizeof *subjects; i++)
        bench_add(subjects[i]);
}
