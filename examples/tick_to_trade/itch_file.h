/* Streams the messages of a BinaryFILE, plain or gzip, from a file or a pipe, in constant memory.
 */
#ifndef ITCH_FILE_H
#define ITCH_FILE_H

#include "itch.h"

#include <hotpath/error.h>

#include <zlib.h>

struct itch_file {
    gzFile stream;
    const char *path;
    bool lengths_by_type; /* every prefix is 0, as the R package RITCH writes them */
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
