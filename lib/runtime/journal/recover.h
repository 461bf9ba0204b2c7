/* Finishing the work of a journal's last writer. */
#ifndef HP_LIB_JOURNAL_RECOVER_H
#define HP_LIB_JOURNAL_RECOVER_H

#include "runtime/journal/write.h"

struct recovery {
    struct hp_priv_journal *journal;
    struct buffer_note note; /* describes the file as it is now */
    bool existed, has_header;
    struct hp_journal_recovery found;
    bool lacks_synced; /* records that had been synced are missing */

    struct hp_msgring old_buffer;    /* open if its records are to be added to the file */
    struct buffer_path buffer_to_go; /* to be removed once they have been; or empty */
};

/* Changes nothing. Reads the file and the buffers, and fills in the fields from `found` on. */
int hp_priv_journal_examine(struct recovery *self, struct hp_error *err);

/* Leaves a closed and synced file, with all the records that could be found. */
int hp_priv_journal_repair(struct recovery *self, struct hp_error *err);

/* Once the open has succeeded: sees to it that no stray buffer is reported a second time. */
void hp_priv_journal_settle_strays(struct recovery *self);

#endif
