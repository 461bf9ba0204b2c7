#include "pool_loop.h"

#include <boost/pool/pool.hpp>

using pool = boost::pool<>;

static inline void *get(void *state)
{
    return static_cast<pool *>(state)->malloc();
}

static inline void put(void *state, void *object)
{
    static_cast<pool *>(state)->free(object);
}

POOL_LOOP(run, get, put)

BENCH_SUBJECTS
{
    auto open = [](const bench_round *) -> void * { return new pool(OBJECT_BYTES, OBJECTS); };
    auto close = [](void *state) { delete static_cast<pool *>(state); };
    bench_add(
        {"pool.get_put", "boost::pool", nullptr, 0, POOL_OPERATIONS, 0, open, close, run, nullptr});
}
