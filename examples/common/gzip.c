/* gzread() takes a member with a damaged header for the end of the file. Files
 * that were joined, or packed in parallel, have many members.
 */
#include "common/gzip.h"

#include <stdbool.h>
#include <stdlib.h>
#include <zlib.h>

struct gzip {
    FILE *packed;
    z_stream z;
    bool between_members, padded;
    int error; /* told once the bytes before it have been read */
    unsigned char input[8192];
};

/* False at the end, or with error set. */
static bool unpack_some(struct gzip *gzip)
{
    z_stream *z = &gzip->z;
    if (!z->avail_in) {
        z->next_in = gzip->input;
        z->avail_in = (uInt)fread(gzip->input, 1, sizeof gzip->input, gzip->packed);
    }
    if (gzip->between_members && z->avail_in && !*z->next_in) {
        gzip->padded = true;
        z->next_in++;
        z->avail_in--;
        return true;
    }
    if (gzip->between_members && !z->avail_in && !ferror(gzip->packed))
        return false;

    /* Zeroes may pad the end, as on a tape. Anywhere else they stand for something lost. */
    int status = gzip->padded ? Z_DATA_ERROR : inflate(z, Z_NO_FLUSH);
    gzip->between_members = status == Z_STREAM_END;
    if (status == Z_STREAM_END)
        inflateReset(z);
    else if (status == Z_BUF_ERROR)
        gzip->error = ferror(gzip->packed) ? EIO : GZIP_CUT_SHORT;
    else if (status != Z_OK)
        gzip->error = status == Z_MEM_ERROR ? ENOMEM : GZIP_DAMAGED;
    return !gzip->error;
}

static ssize_t read_unpacked(void *context, char *bytes, size_t size)
{
    struct gzip *gzip = context;
    gzip->z.next_out = (unsigned char *)bytes;
    gzip->z.avail_out = (uInt)(size < BUFSIZ ? size : BUFSIZ);
    while (gzip->z.avail_out && !gzip->error && unpack_some(gzip))
        continue;
    ssize_t got = (char *)gzip->z.next_out - bytes;
    if (got || !gzip->error)
        return got;
    errno = gzip->error;
    return -1;
}

static int close_unpacked(void *context)
{
    struct gzip *gzip = context;
    int rc = fclose(gzip->packed);
    inflateEnd(&gzip->z);
    free(gzip);
    return rc;
}

FILE *gzip_open(FILE *packed)
{
    const cookie_io_functions_t functions = {.read = read_unpacked, .close = close_unpacked};
    struct gzip *gzip = calloc(1, sizeof *gzip);
    FILE *unpacked = NULL;
    if (!gzip) {
        fclose(packed);
        return NULL;
    }
    gzip->packed = packed;
    if (inflateInit2(&gzip->z, 16 + MAX_WBITS) != Z_OK ||
        !(unpacked = fopencookie(gzip, "r", functions)))
        close_unpacked(gzip);
    return unpacked;
}
