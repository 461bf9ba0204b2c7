/* The cold side of a journal that is open for writing. */
#ifndef HP_LIB_JOURNAL_WRITE_H
#define HP_LIB_JOURNAL_WRITE_H

#include "runtime/journal/format.h"

#include <limits.h>

struct hp_priv_journal {
    struct hp_priv_claim file;
    char path[PATH_MAX];
    int sync_error;
    struct journal_header header;
    uint64_t written_bytes; /* up to the end of the last whole record */
    uint64_t written_sequence;
    unsigned char *batch;
    size_t batch_bytes;
};

int hp_priv_journal_write_header(struct hp_priv_journal *self, struct hp_error *err);

/* Waits for the disk, and then notes in the header how much is safe. */
int hp_priv_journal_flush(struct hp_journal *journal, struct hp_error *err);

/* Once all is synced: marks the file closed, and removes the buffer. */
int hp_priv_journal_retire_buffer(struct hp_journal *journal, struct hp_error *err);

/* Frees all, and touches neither file. */
void hp_priv_journal_free(struct hp_journal *journal);

#endif
