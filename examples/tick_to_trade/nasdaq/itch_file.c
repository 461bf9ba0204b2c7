#include "nasdaq/itch_file.h"
#include "common/cli.h"
#include "nasdaq/mold.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

/* Small, because the exchange unpacks between two sends. */
#define READ_BYTES 4096

/* False if the stream ends before that many bytes lie in the buffer. */
static bool fill(struct itch_file *file, size_t wanted)
{
    while (file->end - file->start < wanted) {
        memmove(file->buffer, file->buffer + file->start, file->end - file->start);
        file->end -= file->start;
        file->start = 0;
        size_t room = sizeof file->buffer - file->end;
        int got = gzread(file->stream, file->buffer + file->end,
                         (unsigned)(room < READ_BYTES ? room : READ_BYTES));
        if (got <= 0)
            return false;
        file->end += (size_t)got;
    }
    return true;
}

static int refuse(const struct itch_file *file, const char *why, struct hp_error *err)
{
    return hp_error_set(err, -EPROTO, HP_CAUSE_FORMAT, NULL, "%s %s", file->path, why);
}

static int refuse_at(const struct itch_file *file, const char *why, struct hp_error *err)
{
    return hp_error_set(err, -EPROTO, HP_CAUSE_FORMAT, NULL, "%s %s at byte %" PRIu64 "%s",
                        file->path, why, file->offset,
                        gzdirect(file->stream) ? "" : " of the unpacked data");
}

/* Why the stream gave no more: 0 for a proper end. */
static int explain_end(const struct itch_file *file, struct hp_error *err)
{
    int status;
    gzerror(file->stream, &status);
    if (status == Z_ERRNO)
        return file_error(err, "read", file->path);
    if (status != Z_OK && status != Z_BUF_ERROR)
        return refuse_at(file, "has damaged gzip data", err);
    if (status == Z_BUF_ERROR || file->end > file->start)
        return refuse_at(file, "is cut short", err);
    if (!file->any_readable)
        return refuse(file, file->offset ? "holds no ITCH 5.0 message" : "is empty", err);
    return 0;
}

/* The capture's reader takes its bytes from ours, since a pipe cannot be read twice. */
static ssize_t lend_bytes(void *context, char *bytes, size_t size)
{
    struct itch_file *file = context;
    int status = Z_OK;
    if (!fill(file, 1))
        gzerror(file->stream, &status);
    size = size < file->end - file->start ? size : file->end - file->start;
    memcpy(bytes, file->buffer + file->start, size);
    file->start += size;
    file->offset += size;
    errno = EBADMSG;
    return status == Z_OK ? (ssize_t)size : -1;
}

static int tell_offset(void *context, off64_t *offset, int whence)
{
    bool asks = whence == SEEK_CUR && !*offset;
    *offset = (off64_t)((struct itch_file *)context)->offset;
    return asks ? 0 : -1;
}

int itch_file_open(struct itch_file *file, const char *path, struct hp_error *err)
{
    bool standard_input = !strcmp(path, "-");
    *file = (struct itch_file){.path = standard_input ? "standard input" : path};
    file->stream = standard_input ? gzdopen(dup(STDIN_FILENO), "rb") : gzopen(path, "rbe");
    if (!file->stream)
        return file_error(err, "open", path);

    int rc = 0;
    if (fill(file, 4) && is_capture(get32(file->buffer))) {
        cookie_io_functions_t lender = {.read = lend_bytes, .seek = tell_offset};
        rc = capture_open(&file->capture, fopencookie(file, "r", lender), file->path, err);
    } else if (fill(file, 3)) {
        size_t first = get16(file->buffer);
        file->lengths_by_type = !first;
        /* There is no magic. But every message fits a datagram, and no text or archive begins so.
         */
        if (first > MOLD_MAX_BYTES || (!first && !itch_length(file->buffer[2])))
            rc = refuse(file, "is not an ITCH 5.0 BinaryFILE", err);
    } else {
        rc = explain_end(file, err);
    }
    if (rc)
        itch_file_close(file);
    return rc;
}

int itch_file_next(struct itch_file *file, struct span *message, struct hp_error *err)
{
    if (file->capture.port) {
        int rc = capture_next(&file->capture, message, err);
        file->any_readable |= rc > 0 && itch_is_readable(*message);
        return rc ? rc : explain_end(file, err);
    }
    if (!fill(file, 2))
        return explain_end(file, err);
    size_t size = get16(file->buffer + file->start);
    if (!size && !(fill(file, 3) && file->lengths_by_type)) {
        file->offset += 2; /* the end of the session; anything after it is not ours */
        file->start = file->end;
        return explain_end(file, err);
    }
    if (!size && !(size = itch_length(file->buffer[file->start + 2])))
        return refuse_at(file, "has a message of unknown type and no length", err);
    if (!fill(file, 2 + size))
        return explain_end(file, err);

    *message = (struct span){file->buffer + file->start + 2, size};
    file->start += 2 + size;
    file->offset += 2 + size;
    file->any_readable |= itch_is_readable(*message);
    return 1;
}

void itch_file_close(struct itch_file *file)
{
    capture_close(&file->capture);
    if (file->stream)
        gzclose(file->stream);
    file->stream = NULL;
}
