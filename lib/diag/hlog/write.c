#include "base/bits.h"
#include "base/fail.h"
#include "diag/hlog/encoding.h"
#include "os/output.h"
#include "primitives/hist/hist.h"

#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#define RATIO_OF_ONE UINT64_C(0x3FF0000000000000)

static void put_big(unsigned char *at, uint64_t value, size_t size_bytes)
{
    for (; size_bytes--; value >>= 8)
        at[size_bytes] = (unsigned char)value;
}

/* ZigZag, then LEB128 whose ninth byte has all eight bits. */
static unsigned char *put_count(unsigned char *at, uint64_t count, bool is_gap)
{
    uint64_t value = count * 2 - is_gap;
    for (int i = 1; i < MAX_COUNT_BYTES && value >= 0x80; i++, value >>= 7)
        *at++ = (unsigned char)(value | 0x80);
    *at++ = (unsigned char)value;
    return at;
}

/* Our buckets are HdrHistogram's for a lowest value of 1. Returns the size. */
static size_t encode(unsigned char *plain, const struct hp_hist *hist, uint64_t max)
{
    unsigned char *at = plain + HEADER_BYTES;
    uint32_t last = hp_priv_hist_index(hist, max);
    uint32_t next = 0;
    uint64_t overflow = hist->counts[hist->bucket_count];
    for (uint32_t index = 0; index <= last; index++) {
        uint64_t count = index < hist->bucket_count ? hist->counts[index] : 0;
        count += index == last ? overflow : 0;
        if (!count && index < last)
            continue;
        if (index > next)
            at = index - next == 1 ? put_count(at, 0, false) : put_count(at, index - next, true);
        at = put_count(at, count, false);
        next = index + 1;
    }
    memset(plain, 0, HEADER_BYTES);
    put_big(plain, COOKIE_BASE | V2_WIDTH | V2, 4);
    put_big(plain + AT_LENGTH, (size_t)(at - plain) - HEADER_BYTES, 4);
    put_big(plain + AT_DIGITS, hist->digits, 4);
    put_big(plain + AT_LOWEST, 1, 8);
    put_big(plain + AT_HIGHEST, max_u64(max_u64(max, 2), min_u64(hist->highest, INT64_MAX)), 8);
    put_big(plain + AT_RATIO, RATIO_OF_ONE, 8);
    return (size_t)(at - plain);
}

static void write_base64(FILE *out, const unsigned char *bytes, size_t size_bytes)
{
    for (size_t at = 0; at < size_bytes; at += 3) {
        uint32_t group = 0;
        for (size_t i = 0; i < 3; i++)
            group = group << 8 | (at + i < size_bytes ? bytes[at + i] : 0);
        for (size_t i = 0; i < 4; i++)
            fputc(at + i <= size_bytes ? BASE64_DIGITS[group >> (18 - 6 * i) & 63] : '=', out);
    }
}

/* Integers only: the host program may have set a locale with a decimal comma. */
static void write_thousandths(FILE *out, uint64_t thousandths, const char *after)
{
    fprintf(out, "%llu.%03u%s", (unsigned long long)(thousandths / 1000),
            (unsigned)(thousandths % 1000), after);
}

/* A line is put together in memory, so that it is written whole or not at all. */
struct text {
    FILE *stream;
    char *bytes;
    size_t size_bytes;
};

static FILE *start(struct text *text)
{
    *text = (struct text){0};
    return text->stream = open_memstream(&text->bytes, &text->size_bytes);
}

static int finish(struct text *text, FILE *out, struct hp_error *err)
{
    size_t done_bytes = 0;
    int error = !text->stream || fclose(text->stream)
                    ? ENOMEM
                    : hp_priv_write_lines(out, text->bytes, text->size_bytes, &done_bytes);
    free(text->bytes);
    return error ? hp_priv_system(err, error, "cannot write the histogram log") : 0;
}

/* With a base of 0 the times are absolute, so writing an interval needs nothing from the head. */
int hp_hlog_write_header(FILE *out, uint64_t start_ns, struct hp_error *err)
{
    struct text text;
    hp_priv_drop_zeroes(out);
    if (start(&text)) {
        fputs("#[Histogram log format version 1.3]\n#[StartTime: ", text.stream);
        write_thousandths(text.stream, start_ns / 1000000, " (seconds since epoch)]\n");
        fputs("#[BaseTime: 0.000 (seconds since epoch)]\n\"StartTimestamp\",\"Interval_Length\","
              "\"Interval_Max\",\"Interval_Compressed_Histogram\"\n",
              text.stream);
    }
    return finish(&text, out, err);
}

static bool is_fit(const char *tag)
{
    size_t length = 0;
    while ((unsigned char)tag[length] > ' ' && tag[length] != ',' && tag[length] != 0x7F)
        length++;
    return length && length <= HP_HLOG_MAX_TAG_BYTES && !tag[length];
}

int hp_hlog_write(FILE *out, const struct hp_hlog_interval *interval, const struct hp_hist *hist,
                  struct hp_error *err)
{
    struct hp_hist_summary summary;
    uint64_t max = hp_hist_summarize(hist, &summary) ? summary.max : 0;
    if (interval->tag && !is_fit(interval->tag))
        return hp_priv_invalid(err,
                               "a tag has 1 to %d bytes, and no comma, space or control character",
                               HP_HLOG_MAX_TAG_BYTES);
    if (max > INT64_MAX || summary.count > INT64_MAX)
        return hp_priv_fail(err, -ERANGE, HP_CAUSE_ARGUMENT, NULL,
                            "a histogram log holds only values and counts below 2^63");

    size_t room_bytes =
        HEADER_BYTES + MAX_COUNT_BYTES * (hp_priv_hist_index(hist, max) + (size_t)1);
    uLongf packed_bytes = compressBound(room_bytes);
    unsigned char *plain = malloc(room_bytes + WRAPPER_BYTES + packed_bytes);
    unsigned char *packed = plain ? plain + room_bytes : NULL;
    if (!plain ||
        compress(packed + WRAPPER_BYTES, &packed_bytes, plain, encode(plain, hist, max)) != Z_OK) {
        free(plain);
        return hp_priv_system(err, ENOMEM, "cannot compress a histogram");
    }
    put_big(packed, COOKIE_BASE | V2_WIDTH | V2_PACKED, 4);
    put_big(packed + AT_LENGTH, packed_bytes, 4);

    struct text text;
    if (start(&text)) {
        if (interval->tag)
            fprintf(text.stream, "Tag=%s,", interval->tag);
        write_thousandths(text.stream, interval->start_ns / 1000000, ",");
        write_thousandths(text.stream, interval->length_ns / 1000000, ",");
        write_thousandths(text.stream, (max + 999) / 1000, ",");
        write_base64(text.stream, packed, WRAPPER_BYTES + packed_bytes);
        fputc('\n', text.stream);
    }
    free(plain);
    return finish(&text, out, err);
}
