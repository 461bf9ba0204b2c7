#include "nasdaq/itch_file.h"
#include "common/cli.h"
#include "nasdaq/gzip.h"

#include <inttypes.h>
#include <unistd.h>

/* Small, because the exchange unpacks between two sends. */
#define READ_BYTES 16384

/* False if the stream ends before that many bytes lie in the buffer. */
static bool fill(struct itch_file *file, size_t wanted, size_t most_at_once)
{
    while (file->end - file->start < wanted) {
        if (file->read_error || feof(file->stream))
            return false;
        memmove(file->buffer, file->buffer + file->start, file->end - file->start);
        file->end -= file->start;
        file->start = 0;
        size_t room = sizeof file->buffer - file->end;
        file->end += fread(file->buffer + file->end, 1, room < most_at_once ? room : most_at_once,
                           file->stream);
        file->read_error = ferror(file->stream) ? errno : 0;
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
                        file->path, why, file->offset, file->packed ? " of the unpacked data" : "");
}

/* Why the stream gave no more: 0 for a proper end. */
static int explain_end(const struct itch_file *file, struct hp_error *err)
{
    errno = file->read_error;
    if (errno == GZIP_DAMAGED)
        return refuse_at(file, "has damaged gzip data", err);
    if (errno && errno != GZIP_CUT_SHORT)
        return file_error(err, "read", file->path);
    if (errno || file->end > file->start)
        return refuse_at(file, "is cut short", err);
    if (!file->any_readable)
        return refuse(file,
                      file->offset || file->capture.port ? "holds no ITCH 5.0 message" : "is empty",
                      err);
    return 0;
}

/* Reads the first four bytes. A pipe cannot be read twice, but glibc takes that many back. */
static bool peek(struct itch_file *file)
{
    return fill(file, 4, 4);
}

static FILE *hand_over(struct itch_file *file)
{
    FILE *stream = file->stream;
    file->stream = NULL;
    while (file->end)
        ungetc(file->buffer[--file->end], stream);
    return stream;
}

static int recognise(struct itch_file *file, const char *session, struct hp_error *err)
{
    file->packed = peek(file) && get16(file->buffer) == GZIP_MAGIC;
    if (file->packed && !(file->stream = gzip_open(hand_over(file))))
        return file_error(err, "unpack", file->path);
    if (peek(file) && is_capture(get32(file->buffer)))
        return capture_open(&file->capture, hand_over(file), file->path, session, err);
    if (file->end < 3)
        return explain_end(file, err);

    /* There is no magic. But every message fits a datagram, and no text or archive begins so. */
    size_t first = get16(file->buffer);
    file->lengths_by_type = !first;
    if (first > MOLD_MAX_BYTES || (!first && !itch_length(file->buffer[2])))
        return refuse(file, "is not an ITCH 5.0 BinaryFILE", err);
    return session ? refuse(file, "is a BinaryFILE, which has no sessions to pick from", err) : 0;
}

int itch_file_open(struct itch_file *file, const char *path, const char *session,
                   struct hp_error *err)
{
    bool standard_input = !strcmp(path, "-");
    *file =
        (struct itch_file){.path = standard_input ? "standard input" : path, .unread.sequence = 1};
    file->stream = standard_input ? fdopen(dup(STDIN_FILENO), "rb") : fopen(path, "rbe");
    if (!file->stream)
        return file_error(err, "open", path);
    int rc = recognise(file, session, err);
    if (rc)
        itch_file_close(file);
    return rc;
}

/* A length of 0 ends the session. Reading on to the end of the file also checks gzip's checksum. */
static int end_session(struct itch_file *file, struct hp_error *err)
{
    if (fill(file, 3, READ_BYTES))
        return refuse_at(file, "is damaged, or two files joined: it goes on after a length of 0",
                         err);
    file->start += 2;
    file->offset += 2;
    return explain_end(file, err);
}

/* Returns 1 once a whole message, with its true length, lies at the start of the buffer. */
static int await_message(struct itch_file *file, struct hp_error *err)
{
    if (!fill(file, 2, READ_BYTES))
        return explain_end(file, err);
    size_t size = get16(file->buffer + file->start);
    if (!size && !(file->lengths_by_type && fill(file, 3, READ_BYTES)))
        return end_session(file, err);
    if (!size && !(size = itch_length(file->buffer[file->start + 2])))
        return refuse_at(file, "has a message of unknown type and no length", err);
    put16(file->buffer + file->start, (uint16_t)size);
    return fill(file, 2 + size, READ_BYTES) ? 1 : explain_end(file, err);
}

/* A BinaryFILE's messages lie end to end just as a Mold packet's do. */
static int read_messages(struct itch_file *file, struct hp_error *err)
{
    int rc = await_message(file, err);
    size_t at = file->start;
    for (file->unread.next = file->buffer + at; rc > 0 && at + 3 <= file->end;
         file->unread.count++) {
        size_t size = get16(file->buffer + at);
        if (!size && file->lengths_by_type)
            put16(file->buffer + at, (uint16_t)(size = itch_length(file->buffer[at + 2])));
        if (!size || at + 2 + size > file->end)
            break;
        at += 2 + size;
    }
    file->offset += at - file->start;
    file->start = at;
    return rc;
}

/* Returns 1 once there are unread messages. */
static int read_on(struct itch_file *file, struct hp_error *err)
{
    if (file->unread.count)
        return 1;
    int rc = file->capture.port ? capture_next(&file->capture, &file->unread, err)
                                : read_messages(file, err);
    for (struct mold rest = file->unread; rc > 0 && rest.count && !file->any_readable;)
        file->any_readable = itch_is_readable(mold_take(&rest));
    return rc || !file->capture.port ? rc : explain_end(file, err);
}

int itch_file_next(struct itch_file *file, struct span *message, struct hp_error *err)
{
    int rc = read_on(file, err);
    if (rc > 0)
        *message = mold_take(&file->unread);
    return rc;
}

int itch_file_next_run(struct itch_file *file, struct mold *run, struct hp_error *err)
{
    int rc = read_on(file, err);
    *run = file->unread;
    for (run->count = 0; rc > 0 && file->unread.count && run->count < ITCH_PREFETCHED; run->count++)
        mold_take(&file->unread);
    return rc;
}

void itch_file_close(struct itch_file *file)
{
    capture_close(&file->capture);
    if (file->stream)
        fclose(file->stream);
    file->stream = NULL;
}
