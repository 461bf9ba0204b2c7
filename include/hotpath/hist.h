/* Latency histogram with HdrHistogram's log-linear buckets, and an exact count, min and max.
 *
 * Threads: one records, resets or merges into it. Meanwhile others, in any process, may call only
 * hp_hist_snapshot() on it; every other call is for the writer, or for a histogram at rest.
 * Lifetime: the arena owns the memory, so there is nothing to destroy.
 */
#ifndef HP_HIST_H
#define HP_HIST_H

#include <hotpath/arena.h>

HP_BEGIN_DECLS

/* The defaults take 261 KiB. Two digits up to one second take 24 KiB. */
struct hp_hist_opts {
    uint64_t highest; /* larger values count as overflow; up to 2^63, and 0 means an hour in ns */
    unsigned digits;  /* significant decimal digits kept: 1 to 5, and 0 means 3 */
};

/* Read memory, memory_bytes, highest and digits; the rest is private. */
struct hp_hist {
    uint64_t *counts;
    uint64_t plain_from; /* the values that need only an increment: no new extreme, no overflow */
    uint64_t plain_span;
    uint64_t half_count; /* 2^half_bits */
    uint64_t real_bias;
    uint32_t real_shift;
    uint32_t half_bits; /* each further power of two has 2^half_bits buckets */
    uint32_t bucket_count;
    uint64_t exact_mask; /* values within it have a bucket each */
    uint64_t highest;
    unsigned digits;
    uint64_t live_resets; /* of the histogram that this one is the total of */
    void *memory;         /* what hp_hist_view() needs to see */
    size_t memory_bytes;
};

/* Cold. The arena bytes that hp_hist_init() needs at most, or 0 if it would refuse the options. */
size_t hp_hist_footprint(const struct hp_hist_opts *opts);

/* Cold. Makes an empty histogram. opts and err may be NULL. Returns 0, -EINVAL or -ENOSPC. */
HP_MUST_USE int hp_hist_init(struct hp_hist *hist, struct hp_arena *arena,
                             const struct hp_hist_opts *opts, struct hp_error *err);

/* Hot. Records a value count times. */
void hp_hist_record_n(struct hp_hist *hist, uint64_t value, uint64_t count);

/* A double's exponent and leading mantissa bits are the log-linear index, less a constant. That is
 * several times cheaper than x86's bit scan on AMD. Exact for values below 2^52.
 *
 * The value is doubled first, or, below half_count, has that added: so the small ones fill one
 * power of two evenly, and need no branch, which real latencies would mispredict.
 */
static inline uint64_t hp_priv_hist_plain_index(const struct hp_hist *hist, uint64_t value)
{
    uint64_t half = hist->half_count;
    double real = (double)(int64_t)(value + (value > half ? value : half));
    uint64_t bits;
    __builtin_memcpy(&bits, &real, sizeof bits);
    return (bits >> hist->real_shift) - hist->real_bias;
}

static inline void hp_priv_hist_add(uint64_t *bucket, uint64_t count)
{
    /* Release HIST: whoever sees the count sees a min and max that cover it. Pairs with acquire
     * HIST in hp_hist_snapshot(). A plain store, since there is one writer.
     */
    __atomic_store_n(bucket, *bucket + count, __ATOMIC_RELEASE);
}

/* Hot. Records any value. */
static inline void hp_hist_record(struct hp_hist *hist, uint64_t value)
{
    if (HP_LIKELY(value - hist->plain_from < hist->plain_span))
        hp_priv_hist_add(&hist->counts[hp_priv_hist_plain_index(hist, value)], 1);
    else
        hp_hist_record_n(hist, value, 1);
}

/* Hot, in time that grows with the buckets crossed. Corrects for coordinated omission: for a
 * closed-loop sender that meant to send every interval, also records value - interval,
 * value - 2 * interval and so on down to interval. Samples timed from when they were due need none.
 */
void hp_hist_record_corrected(struct hp_hist *hist, uint64_t value, uint64_t interval);

/* Cold. Empties it. Not for a histogram that others take snapshots of. */
void hp_hist_reset(struct hp_hist *hist);

/* Cold. Adds from's samples to into. Returns 0, or -EINVAL where that would claim a precision that
 * was never measured: from has fewer digits, or has overflowed a narrower range.
 */
HP_MUST_USE int hp_hist_merge(struct hp_hist *into, const struct hp_hist *from,
                              struct hp_error *err);

/* Cold. The nearest-rank percentile (0 to 100, to seven decimals): the highest value of that
 * sample's bucket, or the max if that is lower or the sample overflowed. So it never understates.
 * Returns false, and sets nothing, if the histogram is empty or percent is out of range.
 */
HP_MUST_USE bool hp_hist_percentile(const struct hp_hist *hist, double percent, uint64_t *value);

struct hp_hist_summary {
    uint64_t count;    /* overflow included */
    uint64_t overflow; /* samples above highest */
    uint64_t min, p50, p95, p99, p99_9, max;
    double mean; /* of the buckets' middles */
};

/* Cold. Returns false for an empty histogram: count is 0, and no other field means anything. */
bool hp_hist_summarize(const struct hp_hist *hist, struct hp_hist_summary *summary);

struct hp_hist_bucket {
    uint64_t lowest, highest; /* the overflow comes last, and reaches up to the max */
    uint64_t count;
    uint64_t cumulative_count; /* this bucket and all below */
    uint32_t cursor;
};

/* Cold. Moves bucket, all zero at first, to the next one that has samples. False at the end. */
bool hp_hist_next(const struct hp_hist *hist, struct hp_hist_bucket *bucket);

/* Cold, from any thread. Sets interval to what live has gained since the last call, and brings
 * total, which starts empty, up to date. It never writes to live or waits for its writer, and each
 * sample is in exactly one interval. An interval's own min and max are as precise as their buckets.
 * Returns 0, or -EINVAL if the three have different options, or -ESTALE if live was reset; then
 * reset total too.
 */
HP_MUST_USE int hp_hist_snapshot(const struct hp_hist *live, struct hp_hist *total,
                                 struct hp_hist *interval, struct hp_error *err);

/* Cold. Opens a histogram that another process keeps in shared memory, for hp_hist_snapshot().
 * memory is this process's address of the writer's hist.memory, and may be read-only.
 * Returns 0, or -EPROTO if it is foreign, cut or of a newer version.
 */
HP_MUST_USE int hp_hist_view(struct hp_hist *view, const void *memory, size_t size_bytes,
                             struct hp_error *err);

HP_END_DECLS

#endif
