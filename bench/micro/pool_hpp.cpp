/* pool.c's first subject through hotpath.hpp, to show that the header costs nothing. */
#include "pool_loop.h"

#include <hotpath/hotpath.hpp>

namespace
{
/* Left uninitialised, as every other subject's is. */
union object {
    uint32_t words[OBJECT_BYTES / sizeof(uint32_t)];

    object() /* NOLINT(clang-analyzer-optin.cplusplus.UninitializedObject) */
    {
    }
};
} // namespace

using pool = hp::pool<object>;

static void *open_pool(const bench_round *)
{
    hp_arena *arena = bench_arena(65536, HP_PAGES_SMALL);
    auto *opened = new (hp_arena_alloc(arena, sizeof(pool), HP_CACHE_LINE_BYTES)) pool;
    bench_require(opened->init(arena, OBJECTS, nullptr, &bench_error));
    return opened;
}

static inline void *get(void *state)
{
    return static_cast<pool *>(state)->get();
}

static inline void put(void *state, void *used)
{
    static_cast<pool *>(state)->put(static_cast<object *>(used));
}

/* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): the pool has exactly enough objects */
POOL_LOOP(run, get, put)

BENCH_SUBJECTS
{
    bench_add({"pool.get_put", "hotpath.hpp", nullptr, 0, POOL_OPERATIONS, 0, open_pool, nullptr,
               run, nullptr});
}
