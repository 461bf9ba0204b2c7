/* Streams the messages of a recorded feed in bounded memory. It is a capture or a file of bare
 * messages, plain or gzip, from a file or a pipe. The content tells which kind it is.
 */
#ifndef FEED_FILE_H
#define FEED_FILE_H

#include "offline/capture.h"

#define MAX_FORMATS 16

struct feed_file {
    const struct feed_format *format;
    const struct feed_format *formats[MAX_FORMATS + 1]; /* that it may have, up to a NULL */
    const char *path;
    FILE *stream;
    void *reader;           /* of bare messages; NULL for a capture */
    struct capture capture; /* has a port, and the stream, only if the file is one */
    struct run unread;
    bool any_readable;
    int fd;
};

/* "-" is standard input. session names the one to read from a capture; with NULL it must have only
 * one. With a format of NULL, it may be of any in the table. Refuses a file that is missing, empty
 * or of another kind.
 */
int feed_file_open(struct feed_file *file, const struct feed_format *format, const char *path,
                   const char *session, struct hp_error *err);

/* Returns 1 with up to max_count messages that last until the next call, 0 at the end, or -errno.
 * They are numbered as the feed numbered them, or else from 1.
 */
int feed_file_next(struct feed_file *file, struct run *run, uint32_t max_count,
                   struct hp_error *err);

/* Whether the messages that were given last were the end of a packet. */
static inline bool feed_file_ends_packet(const struct feed_file *file)
{
    return !file->unread.count;
}

/* How much of the file has been read, or -1 for a pipe. */
int feed_file_percent(const struct feed_file *file);

void feed_file_close(struct feed_file *file);

#endif
