/* HdrHistogram_c with hotpath's range and digits. hdr_record_value() only jumps to the call used.
 */
#include "bench.h"

#ifdef HDR_LIBRARY
#include <hdr/hdr_histogram.h>

#include <dlfcn.h>
#include <stdlib.h>

#define SUBJECT "HdrHistogram_c"

static __typeof__(hdr_init) *init;
static __typeof__(hdr_close) *finish;
static __typeof__(hdr_record_values) *record;

struct histogram {
    struct hdr_histogram *hdr;
};

static void histogram_open(struct histogram *histogram)
{
    if (init(1, INT64_C(3600000000000), 3, &histogram->hdr))
        abort();
}

static void histogram_close(void *histogram)
{
    finish(((struct histogram *)histogram)->hdr);
}

static inline void histogram_record(struct histogram *histogram, uint64_t value)
{
    record(histogram->hdr, (int64_t)value, 1);
}

static uint64_t histogram_count(const struct histogram *histogram)
{
    return (uint64_t)histogram->hdr->total_count;
}

#include "hist_loops.h"

BENCH_SUBJECTS
{
    void *library = dlopen(HDR_LIBRARY, RTLD_NOW);
    if (library && (*(void **)&init = dlsym(library, "hdr_init")) &&
        (*(void **)&finish = dlsym(library, "hdr_close")) &&
        (*(void **)&record = dlsym(library, "hdr_record_values")))
        add_cases(histogram_close);
    else
        fprintf(stderr, "hotpath-bench: going without HdrHistogram_c: %s\n", dlerror());
}
#endif
