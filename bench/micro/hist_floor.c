/* An increment at an index that costs one instruction. */
#include "bench.h"

#define SUBJECT "floor"
#define BUCKETS 4096

struct histogram {
    uint64_t counts[BUCKETS];
};

static void histogram_open(struct histogram *histogram)
{
    *histogram = (struct histogram){{0}};
}

static inline void histogram_record(struct histogram *histogram, uint64_t value)
{
    histogram->counts[value % BUCKETS]++;
}

static uint64_t histogram_count(const struct histogram *histogram)
{
    uint64_t total = 0;
    for (size_t i = 0; i < BUCKETS; i++)
        total += histogram->counts[i];
    return total;
}

#include "hist_loops.h"

BENCH_SUBJECTS
{
    add_cases(NULL);
}
