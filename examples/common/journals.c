#include "common/journals.h"

#include <errno.h>

/* The open is refused while the writer runs, and changes nothing if records are missing. */
int journal_next(struct hp_journal_reader *reader, const char *path,
                 struct hp_journal_record *record, struct hp_error *err)
{
    static struct hp_journal journal;
    const struct hp_journal_opts opts = {.memory.allow = HP_ALLOW_UNLOCKED,
                                         .refuse_incomplete = true};
    int rc = hp_journal_reader_next(reader, record, err);
    if (rc || !reader->unclosed)
        return rc;
    if ((rc = hp_journal_open(&journal, path, &opts, err)) ||
        (rc = hp_journal_close(&journal, err)))
        return rc == -EBUSY ? 0 : rc;
    return hp_journal_reader_next(reader, record, err);
}
