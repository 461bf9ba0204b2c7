#include "fuzz.h"

#include "diag/hlog/encoding.h"

#include <errno.h>
#include <zlib.h>

static void read_log(const uint8_t *data, size_t size, struct hp_hist *hist)
{
    struct hp_hlog_reader reader;
    struct hp_hlog_interval interval;
    FILE *in = fmemopen((void *)data, size, "r");
    require(in);
    hp_hlog_reader_init(&reader, in, &(struct hp_hlog_reader_opts){1 << 20});
    for (int rc = 1; rc > 0 || rc == -EPROTO;)
        require((rc = hp_hlog_reader_next(&reader, &interval, hist, NULL)) <= 0 || reader.line);
    hp_hlog_reader_destroy(&reader);
    fclose(in);
}

/* No mutation gets past zlib's checksum, so the input is also packed here: as a cookie's last byte,
 * the digits, the bits of the lowest value, and the counts.
 */
static void read_counts(const uint8_t *data, size_t size, struct hp_hist *hist)
{
    unsigned char plain[HEADER_BYTES + 2048] = {0};
    unsigned char packed[4096];
    uLongf packed_bytes = sizeof packed - WRAPPER_BYTES;
    struct hp_hlog_reader reader;
    struct hp_hist_summary summary;
    put32(plain, COOKIE_BASE | data[0]);
    put32(plain + AT_LENGTH, (uint32_t)size - 3);
    put32(plain + AT_DIGITS, data[1]);
    put64(plain + AT_LOWEST, UINT64_C(1) << data[2] % 64);
    memcpy(plain + HEADER_BYTES, data + 3, size - 3);
    require(compress2(packed + WRAPPER_BYTES, &packed_bytes, plain, HEADER_BYTES + size - 3, 0) ==
            Z_OK);
    put32(packed, COOKIE_BASE | V2_PACKED);
    put32(packed + AT_LENGTH, (uint32_t)packed_bytes);

    hp_hist_reset(hist);
    hp_hlog_reader_init(&reader, NULL, NULL);
    int rc = hp_priv_hlog_decode(&reader, packed, WRAPPER_BYTES + packed_bytes,
                                 &(struct hp_hlog_interval){0}, NULL);
    if (!rc)
        hp_priv_hlog_add(&reader, hist);
    require(!hp_hist_summarize(hist, &summary) ||
            (!rc && summary.max <= INT64_MAX && summary.count <= INT64_MAX));
    hp_hlog_reader_destroy(&reader);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct hp_hist hist;
    require(!hp_hist_init(&hist, fresh_arena(), &(struct hp_hist_opts){.digits = 1}, NULL));
    if (size)
        read_log(data, size, &hist);
    if (size >= 3 && size <= 2048)
        read_counts(data, size, &hist);
    return 0;
}
