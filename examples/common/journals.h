/* For programs that read a journal after the run that wrote it. */
#ifndef JOURNALS_H
#define JOURNALS_H

#include <hotpath/journal.h>

/* As hp_journal_reader_next(), but it goes on to the records that a killed writer left in its
 * buffer. To do so it recovers the journal, as the writer's next start would.
 */
int journal_next(struct hp_journal_reader *reader, const char *path,
                 struct hp_journal_record *record, struct hp_error *err);

#endif
