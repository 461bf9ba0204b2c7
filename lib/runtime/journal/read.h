/* The reader, as an open for writing uses it to check the file. */
#ifndef HP_LIB_JOURNAL_READ_H
#define HP_LIB_JOURNAL_READ_H

#include "runtime/journal/format.h"

/* Starts at the first record of a file that stays the caller's. Returns 0 or -ENOMEM.
 * The reader then answers 0 at the end, even if the header promises more records.
 */
int hp_priv_journal_reader_start(struct hp_journal_reader *reader, int fd, const char *path,
                                 const struct journal_header *header, struct hp_error *err);

/* Goes on at the record that begins at offset_bytes, and that follows the one with sequence. */
void hp_priv_journal_reader_seek(struct hp_journal_reader *reader, uint64_t offset_bytes,
                                 uint64_t sequence);

#endif
