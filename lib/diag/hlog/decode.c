/* From a packed histogram to counts. Nothing in it is trusted. */
#include "base/bits.h"
#include "base/fail.h"
#include "diag/hlog/encoding.h"
#include "primitives/hist/hist.h"

#include <stdlib.h>
#include <string.h>

#define ZLIB_CONST
#include <zlib.h>

struct layout {
    size_t size_bytes;  /* of the counts */
    size_t width_bytes; /* of each; 0 where it varies */
    unsigned digits;
    unsigned half_bits;
    unsigned unit_bits;
};

int hp_priv_hlog_refuse(const struct hp_hlog_reader *reader, const char *why, struct hp_error *err)
{
    return hp_priv_fail(err, -EPROTO, HP_CAUSE_FORMAT, NULL, "line %llu: %s",
                        (unsigned long long)reader->line, why);
}

static uint64_t get_big(const unsigned char *at, size_t size_bytes)
{
    uint64_t value = 0;
    while (size_bytes--)
        value = value << 8 | *at++;
    return value;
}

static uint32_t kind_of(const unsigned char *cookie)
{
    return ((uint32_t)get_big(cookie, 4) & ~COOKIE_WIDTH_BITS) - COOKIE_BASE;
}

/* This and the next three return what is wrong, or NULL. */
static const char *check_wrapper(const unsigned char *bytes, size_t size_bytes)
{
    if (size_bytes < WRAPPER_BYTES)
        return "the histogram is cut short";
    if (kind_of(bytes) == V0_PACKED || kind_of(bytes) == V0)
        return "the histogram is in encoding V0; only V1 and V2 can be read";
    if ((get_big(bytes, 4) & ~0xFFu) == COOKIE_OF_DOUBLES)
        return "it is a DoubleHistogram; only histograms of integers can be read";
    if (kind_of(bytes) != V1_PACKED && kind_of(bytes) != V2_PACKED)
        return "the histogram is in an unknown encoding";
    if (get_big(bytes + AT_LENGTH, 4) > size_bytes - WRAPPER_BYTES)
        return "the histogram is cut short";
    return NULL;
}

static const char *read_layout(struct layout *layout, const unsigned char *header)
{
    uint64_t digits = get_big(header + AT_DIGITS, 4);
    uint64_t lowest = get_big(header + AT_LOWEST, 8);
    size_t width_bytes = header[3] >> 4 & 0xE;
    bool is_fixed =
        kind_of(header) == V1 && (width_bytes == 2 || width_bytes == 4 || width_bytes == 8);
    if ((!is_fixed && kind_of(header) != V2) || digits > 5 || !lowest || lowest > INT64_MAX)
        return "the histogram's header is damaged";
    uint64_t exact_count = 2;
    for (uint64_t digit = 0; digit < digits; digit++)
        exact_count *= 10;
    *layout =
        (struct layout){.size_bytes = get_big(header + AT_LENGTH, 4),
                        .width_bytes = is_fixed ? width_bytes : 0,
                        .digits = (unsigned)digits,
                        .half_bits = (unsigned)__builtin_ctzll(next_power_of_two(exact_count)) - 1,
                        .unit_bits = 63 - (unsigned)__builtin_clzll(lowest)};
    return NULL;
}

/* Sets *gap instead of *count for a run of empty buckets. */
static const char *next_count(const struct layout *layout, const unsigned char **at,
                              const unsigned char *end, uint64_t *count, uint64_t *gap)
{
    uint64_t value = 0;
    if ((size_t)(end - *at) < layout->width_bytes)
        return "the last count is cut short";
    if (layout->width_bytes) {
        *count = get_big(*at, layout->width_bytes);
        *at += layout->width_bytes;
        return *count >> (8 * layout->width_bytes - 1) ? "a count is negative" : NULL;
    }
    for (unsigned shift = 0, more = 1; more; shift += 7) {
        if (*at == end)
            return "the last count is cut short";
        unsigned byte = *(*at)++;
        more = shift < 56 && byte >= 0x80;
        value |= (uint64_t)(more ? byte - 0x80 : byte) << shift;
    }
    /* Without a branch, here and in read_counts(): gaps and counts alternate at random. */
    uint64_t is_gap = 0 - (value & 1);
    *count = value >> 1 & ~is_gap;
    *gap += value >> 1 & is_gap;
    return NULL;
}

static const char *read_counts(const struct layout *restrict layout, struct hp_hlog_reader *reader)
{
    const unsigned char *at = reader->counts;
    struct hp_priv_hlog_bucket *buckets = reader->buckets;
    size_t found = 0;
    const unsigned char *end = at + layout->size_bytes;
    uint64_t total = 0;
    for (uint64_t index = 0; at < end;) {
        uint64_t count = 0, gap = 1;
        const char *fault = next_count(layout, &at, end, &count, &gap);
        if (fault)
            return fault;
        uint64_t octave = index >> layout->half_bits;
        uint64_t scale = octave ? octave - 1 : 0;
        uint64_t shift = scale + layout->unit_bits;
        uint64_t step = index - (scale << layout->half_bits);
        if (gap > UINT32_MAX || ((shift > 62 || step >> (63 - shift)) && count))
            return "a value is 2^63 or more";
        if ((total += count) > INT64_MAX)
            return "the counts add up to 2^63 or more";
        buckets[found] = (struct hp_priv_hlog_bucket){step << (shift & 63), count};
        found += count != 0;
        index += gap;
    }
    reader->bucket_count = found;
    return NULL;
}

void hp_priv_hlog_add(const struct hp_hlog_reader *reader, struct hp_hist *into)
{
    for (size_t i = 0; i < reader->bucket_count; i++) {
        struct hp_priv_hlog_bucket bucket = reader->buckets[i];
        if (bucket.value > into->highest) {
            hp_hist_record_n(into, bucket.value, bucket.count);
            continue;
        }
        /* Only the first and the last can be a new extreme. */
        uint32_t index = hp_priv_hist_index(into, bucket.value);
        if (i && i + 1 < reader->bucket_count)
            hp_priv_hist_add(&into->counts[index], bucket.count);
        else
            hp_hist_record_n(into, min_u64(hp_priv_hist_range(into, index).highest, into->highest),
                             bucket.count);
    }
}

/* Returns zlib's answer, or Z_DATA_ERROR if the stream gave fewer bytes. */
static int take(z_stream *stream, unsigned char *bytes, size_t size_bytes, size_t room_bytes)
{
    stream->next_out = bytes;
    stream->avail_out = (uInt)room_bytes;
    int answer = inflate(stream, Z_SYNC_FLUSH);
    return room_bytes - stream->avail_out == size_bytes ? answer : Z_DATA_ERROR;
}

static int unpack(struct hp_hlog_reader *reader, z_stream *stream, struct layout *layout,
                  struct hp_error *err)
{
    static const char damaged[] = "the compressed histogram is cut or damaged";
    unsigned char header[HEADER_BYTES];
    const char *fault = take(stream, header, sizeof header, sizeof header) < Z_OK
                            ? damaged
                            : read_layout(layout, header);
    if (fault)
        return hp_priv_hlog_refuse(reader, fault, err);
    if (layout->size_bytes > min_u64(HP_HLOG_MAX_LINE_BYTES, reader->budget_bytes))
        return hp_priv_fail(err, -EFBIG, HP_CAUSE_FORMAT, NULL, "line %llu: %s",
                            (unsigned long long)reader->line,
                            layout->size_bytes > HP_HLOG_MAX_LINE_BYTES
                                ? "the histogram inflates to more than the limit of 64 MiB"
                                : "the file inflates to more than its limit");
    reader->budget_bytes -= layout->size_bytes;

    /* With a byte to spare zlib reaches the stream's end, and so its checksum. */
    free(reader->counts);
    reader->counts = malloc(layout->size_bytes + 1);
    free(reader->buckets);
    reader->buckets =
        reallocarray(NULL, min_u64(layout->size_bytes + 1, UINT64_C(65) << layout->half_bits),
                     sizeof *reader->buckets);
    if (!reader->counts || !reader->buckets)
        return hp_priv_system(err, ENOMEM, "cannot read a histogram log");
    if (take(stream, reader->counts, layout->size_bytes, layout->size_bytes + 1) != Z_STREAM_END)
        return hp_priv_hlog_refuse(reader, damaged, err);
    return 0;
}

int hp_priv_hlog_decode(struct hp_hlog_reader *reader, const unsigned char *bytes,
                        size_t size_bytes, struct hp_hlog_interval *interval, struct hp_error *err)
{
    const char *fault = check_wrapper(bytes, size_bytes);
    if (fault)
        return hp_priv_hlog_refuse(reader, fault, err);
    struct layout layout = {0};
    z_stream stream = {.next_in = bytes + WRAPPER_BYTES,
                       .avail_in = (uInt)get_big(bytes + AT_LENGTH, 4)};
    if (inflateInit(&stream) != Z_OK)
        return hp_priv_system(err, ENOMEM, "cannot inflate a histogram");
    int rc = unpack(reader, &stream, &layout, err);
    inflateEnd(&stream);
    if (rc)
        return rc;
    if ((fault = read_counts(&layout, reader)))
        return hp_priv_hlog_refuse(reader, fault, err);
    interval->digits = layout.digits;
    interval->unit = UINT64_C(1) << layout.unit_bits;
    return 0;
}
