/* How HdrHistogram packs one histogram. Integers are big-endian. */
#ifndef HP_LIB_HLOG_ENCODING_H
#define HP_LIB_HLOG_ENCODING_H

#include <hotpath/hlog.h>

#include "base/units.h"

/* A cookie's low four bits name the encoding, and the next four the width of a count. */
#define COOKIE_BASE 0x1c849300u
#define COOKIE_WIDTH_BITS 0xF0u
#define COOKIE_OF_DOUBLES 0x0c721200u
enum {
    V1 = 1,
    V1_PACKED = 2,
    V2 = 3,
    V2_PACKED = 4,
    V0 = 8,
    V0_PACKED = 9,
    V2_WIDTH = 0x10,
};

/* A cookie and a length come before the zlib stream. These are the offsets within it. */
enum {
    WRAPPER_BYTES = 8,
    AT_LENGTH = 4,
    AT_DIGITS = 12,
    AT_LOWEST = 16,
    AT_HIGHEST = 24,
    AT_RATIO = 32,
    HEADER_BYTES = 40,
    MAX_COUNT_BYTES = 9,
};

#define BASE64_DIGITS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"

/* One that has samples. A reader holds those of its last interval, by rising value. */
struct hp_priv_hlog_bucket {
    uint64_t value, count;
};

/* Fills the reader's buckets from these bytes. Returns 0, or an error of hp_hlog_reader_next(). */
int hp_priv_hlog_decode(struct hp_hlog_reader *reader, const unsigned char *bytes,
                        size_t size_bytes, struct hp_hlog_interval *interval, struct hp_error *err);

/* The two halves of hp_hlog_reader_next(). */
int hp_priv_hlog_next(struct hp_hlog_reader *reader, struct hp_hlog_interval *interval,
                      struct hp_error *err);
void hp_priv_hlog_add(const struct hp_hlog_reader *reader, struct hp_hist *into);

/* Returns -EPROTO, with the line's number in err. */
int hp_priv_hlog_refuse(const struct hp_hlog_reader *reader, const char *why, struct hp_error *err);

#endif
