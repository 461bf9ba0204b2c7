/* The guard keeps state for each thread, and handles a signal, so only one copy of it in a process
 * can be at work: the first that creates a guard. Other copies pass their calls on to that one.
 */
#ifndef HP_LIB_OS_GUARD_CALLS_H
#define HP_LIB_OS_GUARD_CALLS_H

#include "os/process.h"

struct hp_guard;
struct hp_guard_opts;

struct hp_priv_guard_calls {
    int (*create)(struct hp_guard **guard, const struct hp_guard_opts *opts, struct hp_error *err);
    void (*destroy)(struct hp_guard *guard);
    void (*enter)(struct hp_guard *guard);
    void (*leave)(struct hp_guard *guard);
    unsigned *(*allowances)(void); /* how many the calling thread has begun and not ended */
    bool (*pause)(bool paused);    /* hides this thread's system calls; gives the old value */
};

/* NULL until a guard has been created. */
static inline const struct hp_priv_guard_calls *working_guard(void)
{
    const struct hp_priv_process *process = hp_priv_process_find();
    return process ? __atomic_load_n(&process->guard, __ATOMIC_SEQ_CST) : NULL;
}

#endif
