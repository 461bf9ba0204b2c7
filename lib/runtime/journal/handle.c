/* The calls on a journal's handle. They take turns, and each holds the cold side while it runs. So
 * the journal may be closed while a housekeeper still has it, or while a sync is stuck on the disk.
 * The process's lock guards the pointers to a cold side, and its count of holders.
 */
#include "runtime/journal/handle.h"

#include "base/fail.h"
#include "os/process.h"
#include "runtime/journal/open.h"

#include <unistd.h>

void hp_priv_journal_watch(struct hp_priv_journal_watch *watch, const struct hp_journal *journal)
{
    struct hp_priv_process *process = hp_priv_process_lock();
    *watch = (struct hp_priv_journal_watch){journal, journal->cold, process->journal_watches};
    process->journal_watches = watch;
    hp_priv_process_unlock(process);
}

void hp_priv_journal_unwatch(struct hp_priv_journal_watch *watch)
{
    struct hp_priv_process *process = hp_priv_process_lock();
    struct hp_priv_journal_watch **link = &process->journal_watches;
    while (*link != watch)
        link = &(*link)->next;
    *link = watch->next;
    hp_priv_process_unlock(process);
}

/* Fills a handle, and moves its watches from the journal that it had, if any, to the one it has
 * now. */
static void set_handle(struct hp_journal *journal, const struct hp_priv_journal *before,
                       const struct hp_journal *now)
{
    struct hp_priv_process *process = hp_priv_process_lock();
    *journal = *now;
    for (struct hp_priv_journal_watch *watch = process->journal_watches; watch; watch = watch->next)
        if (watch->cold == before && (before || watch->handle == journal))
            watch->cold = now->cold;
    hp_priv_process_unlock(process);
}

int hp_journal_open(struct hp_journal *journal, const char *path,
                    const struct hp_journal_opts *opts, struct hp_error *err)
{
    struct hp_journal opened;
    int rc = hp_priv_journal_open(&opened, path, opts, err);
    set_handle(journal, NULL, &opened);
    return rc;
}

static void let_go(struct hp_priv_journal *self)
{
    struct hp_priv_process *process = hp_priv_process_lock();
    bool is_last = !--self->holders;
    hp_priv_process_unlock(process);
    if (is_last)
        hp_priv_journal_free(self);
}

/* Returns 1 if the journal is closed. A cancelled thread would keep the lock for good. */
static int tend(struct hp_priv_journal *const *cold, bool syncs, struct hp_error *err)
{
    int cancel_state;
    struct hp_priv_process *process = hp_priv_process_lock();
    struct hp_priv_journal *self = *cold;
    if (self)
        self->holders++;
    hp_priv_process_unlock(process);
    if (!self)
        return 1;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    pthread_mutex_lock(&self->lock);
    int rc = self->buffer.capacity_bytes ? hp_priv_journal_drain(self, syncs, err) : 1;
    pthread_mutex_unlock(&self->lock);
    let_go(self);
    pthread_setcancelstate(cancel_state, NULL);
    return rc;
}

int hp_priv_journal_tend(const struct hp_priv_journal_watch *watch, bool syncs,
                         struct hp_error *err)
{
    int rc = tend(&watch->cold, syncs, err);
    return rc > 0 ? 0 : rc;
}

static int tend_handle(const struct hp_journal *journal, bool syncs, struct hp_error *err)
{
    int rc = tend(&journal->cold, syncs, err);
    return rc > 0 ? hp_priv_invalid(err, "the journal is not open") : rc;
}

int hp_journal_drain(struct hp_journal *journal, struct hp_error *err)
{
    return tend_handle(journal, false, err);
}

int hp_journal_sync(struct hp_journal *journal, struct hp_error *err)
{
    return tend_handle(journal, true, err);
}

static int close_journal(struct hp_journal *journal, bool accepts_loss, struct hp_error *err)
{
    struct hp_priv_journal *self = journal->cold;
    if (!self)
        return 0;
    if (self->file.owner_pid != getpid()) {
        /* A forked child has none of the threads that may have held the lock. */
        set_handle(journal, self, &(struct hp_journal){0});
        hp_priv_journal_free(self);
        return 0;
    }
    pthread_mutex_lock(&self->lock);
    int rc = hp_priv_journal_finish(self, accepts_loss, err);
    hp_priv_journal_close_files(self);
    set_handle(journal, self, &(struct hp_journal){0});
    pthread_mutex_unlock(&self->lock);
    let_go(self);
    return rc;
}

int hp_journal_close(struct hp_journal *journal, struct hp_error *err)
{
    return close_journal(journal, true, err);
}

void hp_priv_journal_leave(struct hp_journal *journal)
{
    close_journal(journal, false, NULL);
}

int hp_priv_journal_reopen(struct hp_journal *journal, const char *path,
                           const struct hp_journal_opts *opts, struct hp_error *err)
{
    /* An open of the same path recovers what the close could not write, or reports it. */
    bool is_same = journal->cold && path && !strcmp(path, journal->cold->path);
    int rc = close_journal(journal, false, is_same ? NULL : err);
    return rc && !is_same ? rc : hp_journal_open(journal, path, opts, err);
}
