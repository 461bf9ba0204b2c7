#include "pool_loop.h"

#include <hotpath/pool.h>

#include <dlfcn.h>
#include <stdlib.h>

static void *open_pool(const struct bench_round *round)
{
    struct hp_arena *arena = bench_arena(65536, HP_PAGES_SMALL);
    struct hp_pool *pool = hp_arena_alloc(arena, sizeof *pool, HP_CACHE_LINE_BYTES);
    (void)round;
    bench_require(hp_pool_init(pool, arena, OBJECT_BYTES, OBJECTS, NULL, &bench_error));
    return pool;
}

/* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): the pool has exactly enough objects */
POOL_LOOP(run_hotpath, hp_pool_get, hp_pool_put)

#define GLIBC_GET(state) malloc(OBJECT_BYTES)
#define GLIBC_PUT(state, object) free(object)
POOL_LOOP(run_glibc, GLIBC_GET, GLIBC_PUT)

/* Loaded privately: linking it would replace glibc's malloc, for the other subjects too. */
static void *(*mi_malloc_small)(size_t);
static void (*mi_free)(void *);

#define MIMALLOC_GET(state) mi_malloc_small(OBJECT_BYTES)
#define MIMALLOC_PUT(state, object) mi_free(object)
POOL_LOOP(run_mimalloc, MIMALLOC_GET, MIMALLOC_PUT)

BENCH_SUBJECTS
{
    bench_add((struct bench_subject){"pool.get_put", "hotpath", .operations = POOL_OPERATIONS,
                                     .open = open_pool, .run = run_hotpath});
    bench_add((struct bench_subject){"pool.get_put", "glibc", .operations = POOL_OPERATIONS,
                                     .run = run_glibc});
    void *mimalloc = dlopen("libmimalloc.so.2", RTLD_NOW | RTLD_LOCAL);
    if (!mimalloc)
        return;
    *(void **)&mi_malloc_small = dlsym(mimalloc, "mi_malloc_small");
    *(void **)&mi_free = dlsym(mimalloc, "mi_free");
    bench_add((struct bench_subject){"pool.get_put", "mimalloc", .operations = POOL_OPERATIONS,
                                     .run = run_mimalloc});
}
