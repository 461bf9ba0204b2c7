/* The cold half of the substitutes for pools and arenas. */
#include "book/market.h"

#include <hotpath/counters.h>

#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

static unsigned char *heap_start;

/* One heap for all threads, so that every object is within an index's reach. */
__attribute__((constructor)) static void find_heap(void)
{
    mallopt(M_ARENA_MAX, 1);
    heap_start = (unsigned char *)sbrk(0) - mallinfo2().arena;
    heap_start -= (uintptr_t)heap_start % _Alignof(max_align_t);
}

static int lack_memory(struct hp_error *err)
{
    return hp_error_set(err, -ENOMEM, HP_CAUSE_NO_SPACE, NULL, "out of memory");
}

int heap_pool_init(struct hp_pool *pool, struct hp_arena *arena, size_t size_bytes, size_t count,
                   const struct hp_pool_opts *opts, struct hp_error *err)
{
    (void)arena, (void)opts;
    bool is_array = size_bytes == sizeof(struct book);
    *pool = (struct hp_pool){.base = is_array ? calloc(count, size_bytes) : heap_start,
                             .unit_bytes = is_array ? size_bytes : _Alignof(max_align_t),
                             .size_bytes = size_bytes,
                             .count = count,
                             .is_array = is_array};
    return pool->base ? 0 : lack_memory(err);
}

void heap_counter_set_pool(struct hp_counter *counter, const struct hp_pool *pool)
{
    hp_counter_set(counter, pool->in_use);
}

int heap_arena_create(struct hp_arena *arena, size_t size_bytes, const struct hp_arena_opts *opts,
                      struct hp_error *err)
{
    (void)opts;
    void *base = mmap(NULL, size_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (base == MAP_FAILED)
        return lack_memory(err);
    *arena = (struct hp_arena){
        .base = base, .size_bytes = size_bytes, .node = HP_NODE_UNVERIFIED, .owner_pid = getpid()};
    return 0;
}
