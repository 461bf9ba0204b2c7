/* Streams the messages of a BinaryFILE or of a capture of MoldUDP64, plain or gzip, from a file or
 * a pipe, in bounded memory. The content tells which kind it is.
 */
#ifndef ITCH_FILE_H
#define ITCH_FILE_H

#include "nasdaq/capture.h"
#include "nasdaq/itch.h"

struct itch_file {
    FILE *stream;
    const char *path;
    struct capture capture; /* has a port, and the stream, only if the file is one */
    struct mold unread;
    bool packed;
    bool lengths_by_type; /* every prefix is 0, as the R package RITCH writes them */
    bool any_readable;
    int read_error;  /* errno of a read that failed */
    uint64_t offset; /* of buffer[start], in the unpacked bytes */
    size_t start, end;
    unsigned char buffer[2 + UINT16_MAX + 1];
};

/* "-" is standard input. session names the Mold session to read from a capture; with NULL it must
 * have only one. Refuses a file that is missing, empty or of another kind.
 */
int itch_file_open(struct itch_file *file, const char *path, const char *session,
                   struct hp_error *err);

/* Returns 1 with a message that lasts until the next call, 0 at the end, or -errno. */
int itch_file_next(struct itch_file *file, struct span *message, struct hp_error *err);

/* The same for as many as itch_prefetch() covers. They are numbered as Mold numbered them, or from
 * 1 in a BinaryFILE.
 */
int itch_file_next_run(struct itch_file *file, struct mold *run, struct hp_error *err);

void itch_file_close(struct itch_file *file);

#endif
