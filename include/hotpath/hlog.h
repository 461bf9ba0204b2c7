/* HdrHistogram's interval logs (.hlog), which its Java library and many plotting tools read.
 * Link hotpath::diag.
 *
 * Threads: one at a time for each file. All calls are cold.
 * Lifetime: the streams are the caller's. A reader lasts until hp_hlog_reader_destroy().
 */
#ifndef HP_HLOG_H
#define HP_HLOG_H

#include <hotpath/hist.h>

#include <stdio.h>

HP_BEGIN_DECLS

#define HP_HLOG_MAX_TAG_BYTES 255

/* Of one line of a file, and of the counts that it inflates to. */
#define HP_HLOG_MAX_LINE_BYTES ((size_t)64 << 20)

struct hp_hlog_interval {
    const char *tag;   /* NULL for none; no comma, space or control character */
    uint64_t start_ns; /* since 1970 UTC, unless a file that is read does not say */
    uint64_t length_ns;

    /* Only read, not written: how finely the file told values apart. */
    unsigned digits;
    uint64_t unit; /* the width of its narrowest bucket */
};

/* Writes the head of a log that starts at start_ns. Returns 0 or -errno. */
HP_MUST_USE int hp_hlog_write_header(FILE *out, uint64_t start_ns, struct hp_error *err);

/* Writes one interval in the V2 encoding, whole or not at all, and flushes. Its times are cut to
 * milliseconds, and samples that overflowed are written at the max. Returns 0, -errno, or:
 *   -EINVAL  the tag is unfit
 *   -ERANGE  a value or a count is 2^63 or more, which the format cannot hold
 */
HP_MUST_USE int hp_hlog_write(FILE *out, const struct hp_hlog_interval *interval,
                              const struct hp_hist *hist, struct hp_error *err);

struct hp_hlog_reader_opts {
    uint64_t max_inflated_bytes; /* of the whole file; 0 means 4 GiB */
};

struct hp_priv_hlog_bucket;

/* Read line; the rest is private. */
struct hp_hlog_reader {
    uint64_t line; /* the number of the last one read */
    FILE *in;
    uint64_t budget_bytes;
    uint64_t start_ns, base_ns;
    bool has_base;
    char *text;
    unsigned char *counts;
    struct hp_priv_hlog_bucket *buckets;
    size_t bucket_count;
};

/* opts may be NULL. */
void hp_hlog_reader_init(struct hp_hlog_reader *reader, FILE *in,
                         const struct hp_hlog_reader_opts *opts);

/* Reads the next interval, of encoding V1 or V2, and adds its samples to into. As in the Java
 * library, a bucket's samples go to that bucket of into which holds its lowest value, and stand for
 * the highest value there. The tag lasts until the next call. Returns 1, 0 at the end, -errno, or:
 *   -EPROTO  the line is damaged or of another encoding; nothing was added, and reading can go on
 *   -EFBIG   a limit above was passed
 */
HP_MUST_USE int hp_hlog_reader_next(struct hp_hlog_reader *reader,
                                    struct hp_hlog_interval *interval, struct hp_hist *into,
                                    struct hp_error *err);

void hp_hlog_reader_destroy(struct hp_hlog_reader *reader);

HP_END_DECLS

#endif
