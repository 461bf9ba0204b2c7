/* A histogram's layout, and all that adds to one. */
#include "base/bits.h"
#include "base/fail.h"
#include "host/arena/arena.h"
#include "primitives/hist/hist.h"

#include <string.h>

#define HOUR_NS UINT64_C(3600000000000)
#define MAX_HIGHEST (UINT64_C(1) << 63)
#define MAX_PLAIN ((UINT64_C(1) << 52) - 1)

uint32_t hp_priv_hist_index(const struct hp_hist *hist, uint64_t value)
{
    uint32_t scale = (63 ^ (uint32_t)__builtin_clzll(value | hist->exact_mask)) - hist->half_bits;
    return (scale << hist->half_bits) + (uint32_t)(value >> scale);
}

static int plan(struct hp_hist *hist, const struct hp_hist_opts *opts, struct hp_error *err)
{
    unsigned digits = opts && opts->digits ? opts->digits : 3;
    uint64_t highest = opts && opts->highest ? opts->highest : HOUR_NS;
    if (digits > 5)
        return hp_priv_invalid(err, "a histogram keeps 1 to 5 digits, not %u", digits);
    if (highest > MAX_HIGHEST)
        return hp_priv_invalid(err, "a histogram's highest value is at most 2^63, not %llu",
                               (unsigned long long)highest);

    uint64_t exact_count = 2;
    for (unsigned i = 0; i < digits; i++)
        exact_count *= 10;
    exact_count = next_power_of_two(exact_count);
    *hist = (struct hp_hist){
        .exact_mask = exact_count - 1,
        .half_count = exact_count / 2,
        .half_bits = (uint32_t)__builtin_ctzll(exact_count) - 1,
        .highest = highest,
        .digits = digits,
    };
    hist->real_shift = 52 - hist->half_bits;
    hist->real_bias = (UINT64_C(1023) + hist->half_bits) << hist->half_bits;
    hist->bucket_count = hp_priv_hist_index(hist, highest) + 1;
    hist->memory_bytes =
        sizeof(struct hp_priv_hist_header) + (hist->bucket_count + (size_t)1) * sizeof(uint64_t);
    return 0;
}

static void point_at(struct hp_hist *hist, void *memory)
{
    hist->memory = memory;
    hist->counts = (uint64_t *)(header_of(hist) + 1);
}

size_t hp_hist_footprint(const struct hp_hist_opts *opts)
{
    struct hp_hist hist;
    return plan(&hist, opts, NULL) ? 0 : hist.memory_bytes + HP_CACHE_LINE_BYTES;
}

int hp_hist_init(struct hp_hist *hist, struct hp_arena *arena, const struct hp_hist_opts *opts,
                 struct hp_error *err)
{
    void *memory;
    int rc = plan(hist, opts, err);
    if (!rc)
        rc = hp_priv_arena_take(&memory, arena, hist->memory_bytes, HP_CACHE_LINE_BYTES,
                                "a histogram", err);
    if (rc)
        return rc;
    point_at(hist, memory);
    *header_of(hist) = (struct hp_priv_hist_header){.magic = HP_PRIV_HIST_MAGIC,
                                                    .version = HP_PRIV_HIST_VERSION,
                                                    .digits = hist->digits,
                                                    .highest = hist->highest};
    hp_hist_reset(hist);
    header_of(hist)->resets = 0;
    return 0;
}

static int refuse_view(struct hp_error *err, const char *why)
{
    return hp_priv_fail(err, -EPROTO, HP_CAUSE_FORMAT, NULL, "cannot view the histogram: %s", why);
}

int hp_hist_view(struct hp_hist *view, const void *memory, size_t size_bytes, struct hp_error *err)
{
    const struct hp_priv_hist_header *header = memory;
    if (!memory || (uintptr_t)memory % sizeof(uint64_t))
        return hp_priv_invalid(err, "a histogram's memory is at a multiple of 8, and not NULL");
    if (size_bytes < sizeof *header ||
        memcmp(header->magic, HP_PRIV_HIST_MAGIC, sizeof header->magic) != 0)
        return refuse_view(err, "the memory does not begin with one");
    if (header->version != HP_PRIV_HIST_VERSION)
        return refuse_view(err, "it is of a newer version than this library");

    struct hp_hist_opts opts = {.highest = header->highest, .digits = header->digits};
    if (!opts.highest || !opts.digits || plan(view, &opts, NULL))
        return refuse_view(err, "its header is damaged");
    if (size_bytes < view->memory_bytes)
        return refuse_view(err, "it is cut short");
    point_at(view, (void *)memory);
    return 0;
}

void hp_hist_reset(struct hp_hist *hist)
{
    memset(hist->counts, 0, (hist->bucket_count + (size_t)1) * sizeof(uint64_t));
    header_of(hist)->min = UINT64_MAX;
    header_of(hist)->max = 0;
    __atomic_store_n(&header_of(hist)->resets, header_of(hist)->resets + 1, __ATOMIC_RELAXED);
    hist->plain_span = 0;
}

struct hp_priv_hist_range hp_priv_hist_range(const struct hp_hist *hist, uint32_t index)
{
    if (index == hist->bucket_count)
        return (struct hp_priv_hist_range){hist->highest + 1, UINT64_MAX};
    uint32_t scale = index > hist->exact_mask ? (index >> hist->half_bits) - 1 : 0;
    uint64_t lowest = (uint64_t)(index - (scale << hist->half_bits)) << scale;
    return (struct hp_priv_hist_range){lowest, lowest + ((UINT64_C(1) << scale) - 1)};
}

void hp_priv_hist_widen(struct hp_hist *hist, uint64_t lowest, uint64_t highest)
{
    struct hp_priv_hist_header *header = header_of(hist);
    lowest = min_u64(lowest, header->min);
    highest = max_u64(highest, header->max);
    __atomic_store_n(&header->min, lowest, __ATOMIC_RELAXED);
    __atomic_store_n(&header->max, highest, __ATOMIC_RELAXED);
    hist->plain_from = lowest;
    uint64_t plain_to = min_u64(min_u64(highest, hist->highest), MAX_PLAIN);
    hist->plain_span = lowest > plain_to ? 0 : plain_to - lowest + 1;
}

static uint32_t index_or_overflow(const struct hp_hist *hist, uint64_t value)
{
    return value > hist->highest ? hist->bucket_count : hp_priv_hist_index(hist, value);
}

void hp_hist_record_n(struct hp_hist *hist, uint64_t value, uint64_t count)
{
    if (!count)
        return;
    hp_priv_hist_widen(hist, value, value);
    hp_priv_hist_add(&hist->counts[index_or_overflow(hist, value)], count);
}

void hp_hist_record_corrected(struct hp_hist *hist, uint64_t value, uint64_t interval)
{
    if (!interval || value / 2 < interval) {
        hp_hist_record(hist, value);
        return;
    }
    uint64_t left = value / interval;
    hp_priv_hist_widen(hist, value - (left - 1) * interval, value);
    while (left) {
        uint32_t index = index_or_overflow(hist, value);
        uint64_t above_lowest = value - hp_priv_hist_range(hist, index).lowest;
        uint64_t count = min_u64(left, above_lowest / interval + 1);
        hp_priv_hist_add(&hist->counts[index], count);
        left -= count;
        value -= count * interval;
    }
}

int hp_hist_merge(struct hp_hist *into, const struct hp_hist *from, struct hp_error *err)
{
    if (from->digits < into->digits)
        return hp_priv_fail(err, -EINVAL, HP_CAUSE_ARGUMENT, "merge into the coarser one",
                            "cannot merge a histogram of %u digits into one of %u", from->digits,
                            into->digits);

    if (from->counts[from->bucket_count] && from->highest < into->highest)
        return hp_priv_fail(err, -EINVAL, HP_CAUSE_ARGUMENT, "merge into the narrower one",
                            "cannot merge a histogram that overflowed at %llu into a wider one",
                            (unsigned long long)from->highest);

    uint64_t max = header_of(from)->max;
    if (header_of(from)->min <= max)
        hp_priv_hist_widen(into, header_of(from)->min, max);
    for (uint32_t i = 0; i <= from->bucket_count; i++) {
        /* A bucket that straddles the end of into's range stays within it: its edge says as much.
         */
        uint64_t value = max_u64(hp_priv_hist_range(from, i).lowest, header_of(from)->min);
        if (from->counts[i])
            hp_priv_hist_add(&into->counts[index_or_overflow(into, value)], from->counts[i]);
    }
    return 0;
}
