/* A bare read of the counter, which every log needs, and the cost of timing the burst. */
#include "bench.h"

#define SUBJECT "floor"

static inline void log_write(void *log, uint64_t number)
{
    (void)log;
    BENCH_KEEP(bench_counter() + number);
}

static uint64_t log_read(void *log)
{
    (void)log;
    return UINT32_MAX;
}

static bool log_ends_with(void *log, uint64_t number)
{
    (void)log;
    (void)number;
    return true;
}

#include "log_loops.h"

BENCH_SUBJECTS
{
    add_cases(NULL);
}
