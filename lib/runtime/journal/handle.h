/* Lets a housekeeper tend whichever journal a handle has open, without ever touching that handle.
 */
#ifndef HP_LIB_JOURNAL_HANDLE_H
#define HP_LIB_JOURNAL_HANDLE_H

#include <hotpath/journal.h>

struct hp_priv_journal_watch {
    const struct hp_journal *handle; /* only compared, since it may have been freed */
    struct hp_priv_journal *cold;    /* NULL while the journal is closed */
    struct hp_priv_journal_watch *next;
};

void hp_priv_journal_watch(struct hp_priv_journal_watch *watch, const struct hp_journal *journal);
void hp_priv_journal_unwatch(struct hp_priv_journal_watch *watch);

/* Drains or syncs, after any other thread that is doing so. Returns 0 while the journal is closed.
 */
int hp_priv_journal_tend(const struct hp_priv_journal_watch *watch, bool syncs,
                         struct hp_error *err);

#endif
