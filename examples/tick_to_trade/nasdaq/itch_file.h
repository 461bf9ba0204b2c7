/* Streams the messages of a BinaryFILE or of a capture of MoldUDP64, plain or gzip, from a file or
 * a pipe, in constant memory. The content tells which kind it is.
 */
#ifndef ITCH_FILE_H
#define ITCH_FILE_H

#include "nasdaq/capture.h"
#include "nasdaq/itch.h"

#include <zlib.h>

struct itch_file {
    gzFile stream;
    const char *path;
    struct capture capture; /* has a port only if the file is one */
    bool lengths_by_type;   /* every prefix is 0, as the R package RITCH writes them */
    bool any_readable;
    uint64_t offset; /* of buffer[start], in the unpacked bytes */
    size_t start, end;
    unsigned char buffer[2 + UINT16_MAX + 1];
};

/* "-" is standard input. Refuses a file that is missing, empty or of another kind. */
int itch_file_open(struct itch_file *file, const char *path, struct hp_error *err);

/* Returns 1 with a message that lasts until the next call, 0 at the end, or -errno. */
int itch_file_next(struct itch_file *file, struct span *message, struct hp_error *err);

void itch_file_close(struct itch_file *file);

#endif
