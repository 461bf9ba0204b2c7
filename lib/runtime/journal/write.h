/* The cold side of a journal that is open for writing. */
#ifndef HP_LIB_JOURNAL_WRITE_H
#define HP_LIB_JOURNAL_WRITE_H

#include "runtime/journal/buffer.h"

#include <limits.h>
#include <pthread.h>

struct hp_priv_journal {
    struct hp_msgring buffer; /* its consumer's end; the handle has the producer's */
    struct buffer_path buffer_path;

    unsigned holders;     /* see handle.c */
    pthread_mutex_t lock; /* held throughout a drain, a sync or the close */

    struct hp_priv_claim file;
    char path[PATH_MAX], real_path[PATH_MAX];
    char noted_path[PATH_MAX]; /* where the buffer's note says that the file is */
    char *absolute_path;       /* with its links unresolved */
    uint64_t synced_change_ns; /* the file's time of last change, as the latest sync left it */
    int sync_error;
    struct journal_header header;
    uint64_t written_bytes; /* up to the end of the last whole record */
    uint64_t written_sequence;
    uint64_t nonzero_offset; /* of the last byte written that is not zero */
    unsigned char *batch;
    size_t batch_bytes;
};

/* Each of these returns 0 or -errno. */

int hp_priv_journal_write_header(struct hp_priv_journal *self, struct hp_error *err);

/* Writes what a buffer holds from its consumer's position on. Only the journal's own buffer has
 * those records released.
 */
int hp_priv_journal_write_records(struct hp_priv_journal *self, struct hp_msgring *buffer,
                                  struct hp_error *err);

/* Writes the same bytes again, from offset_bytes up to the last whole record. */
int hp_priv_journal_rewrite(struct hp_priv_journal *self, uint64_t offset_bytes,
                            struct hp_error *err);

/* Waits for the disk. */
int hp_priv_journal_flush(struct hp_priv_journal *self, struct hp_error *err);

/* After a flush: notes in the header that all is safe. */
int hp_priv_journal_note_synced(struct hp_priv_journal *self, struct hp_error *err);

/* Drains, syncs if asked to, and checks that the buffer is still in /dev/shm. */
int hp_priv_journal_drain(struct hp_priv_journal *self, bool syncs, struct hp_error *err);

/* Syncs, marks the file closed and removes the buffer. Unless the program accepts a loss that the
 * open found, or has gone on to commit a record, the next open reports that loss again.
 */
int hp_priv_journal_finish(struct hp_priv_journal *self, bool accepts_loss, struct hp_error *err);

#endif
