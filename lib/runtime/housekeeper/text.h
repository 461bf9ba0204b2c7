/* A stream into memory, for what a task prints. Unlike open_memstream(), it grows without malloc(),
 * which a crashed thread may have left locked.
 */
#ifndef HP_LIB_HOUSEKEEPER_TEXT_H
#define HP_LIB_HOUSEKEEPER_TEXT_H

#include <stdbool.h>
#include <stdio.h>

struct printed_text {
    FILE *stream;
    char *bytes;
    size_t size_bytes; /* as of the last fflush(); set it to 0 to start again */
    size_t room_bytes;
    char stream_buffer[4096];
};

/* The struct must be all zero, and must not move afterwards. False if there is no memory. */
bool hp_priv_text_open(struct printed_text *text);

/* Harmless if all zero. */
void hp_priv_text_close(struct printed_text *text);

#endif
