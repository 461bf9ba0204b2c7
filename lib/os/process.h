/* All of the library's state that belongs to the process, and not to an object of the user's.
 *
 * Keep such state here and not in a static variable, of which each plugin would have its own.
 * Whatever points into a plugin's code or data must be taken out before that plugin is unloaded.
 */
#ifndef HP_LIB_OS_PROCESS_H
#define HP_LIB_OS_PROCESS_H

#include <hotpath/process.h>

#include "os/cpus.h"

#include <pthread.h>

struct hp_priv_process {
    pthread_mutex_t lock; /* held only briefly */

    /* The key holds each thread's number, less HP_THREAD_UNRECORDED. If some copy is never
     * unloaded, its thread-local has the number too, at this offset from the thread pointer.
     */
    bool has_thread_key;
    pthread_key_t thread_key;
    ptrdiff_t thread_offset;

    /* os/cpus.c */
    bool has_inherited;
    uint64_t inherited[HP_PRIV_MASK_BITS / 64];

    /* os/output.c and os/pipes.c */
    unsigned reopens_asked;
    struct hp_priv_pipe_turn *pipe_turns;
    pthread_cond_t pipe_turn_ended;

    /* runtime/live.c */
    bool has_live_key;
    pthread_key_t live_key;
    struct hp_priv_attachment *attachments;

    /* runtime/journal/handle.c */
    struct hp_priv_journal_watch *journal_watches;

    /* runtime/housekeeper/ */
    struct hp_priv_housekeeper *housekeepers;
    unsigned rescues;        /* under way; they walk the housekeepers without a lock */
    uint64_t dying_until_ns; /* a fatal signal is about to end the process, by this time at most */
    void (*last_words)(void);
    pthread_t exiting_thread; /* 0 unless an exit is to write the logs once more */

    /* diag/guard/ */
    const struct hp_priv_guard_calls *guard;
};

/* Cold. Makes the state if there is none. Where it cannot be shared, this copy gets one of its own,
 * and hp_process_check() says why.
 */
struct hp_priv_process *hp_priv_process(void);

/* Likewise, and takes its lock. */
struct hp_priv_process *hp_priv_process_lock(void);

static inline void hp_priv_process_unlock(struct hp_priv_process *process)
{
    pthread_mutex_unlock(&process->lock);
}

/* Hot. NULL if nothing has been set up yet. Only where the program itself has no copy of the
 * library does a plugin's first call take a lock, which is the dynamic linker's.
 */
struct hp_priv_process *hp_priv_process_find(void);

/* Whether this copy of the library is in the program itself, and so is never unloaded. */
bool hp_priv_is_main_copy(void);

/* Whether it is that copy, or the shared library, which is never unloaded either. */
bool hp_priv_is_lasting_copy(void);

/* atexit(), which a sanitizer's own would not run when a plugin is unloaded. The argument is NULL.
 */
void hp_priv_at_exit_or_unload(void (*handler)(void *unused));

/* Sets what hp_priv_thread_number() gives on the calling thread. */
void hp_priv_set_thread_number(uint32_t number);

#endif
