/* Setting a journal's cold side up, and taking it down. */
#ifndef HP_LIB_JOURNAL_OPEN_H
#define HP_LIB_JOURNAL_OPEN_H

#include "runtime/journal/write.h"

/* As hp_journal_open(). */
int hp_priv_journal_open(struct hp_journal *journal, const char *path,
                         const struct hp_journal_opts *opts, struct hp_error *err);

/* Neither of these changes the file or the buffer. */
void hp_priv_journal_close_files(struct hp_priv_journal *self);
void hp_priv_journal_free(struct hp_priv_journal *self);

#endif
