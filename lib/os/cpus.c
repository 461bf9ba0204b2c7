#include "os/cpus.h"

#include "base/bits.h"
#include "os/process.h"

#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

/* Before any of these calls, since the library, or DPDK for it, may pin a thread before it asks. */
static const uint64_t *note_inherited(void)
{
    struct hp_priv_process *process = hp_priv_process_lock();
    if (!process->has_inherited)
        sched_getaffinity(getpid(), sizeof process->inherited, (cpu_set_t *)process->inherited);
    process->has_inherited = true;
    hp_priv_process_unlock(process);
    return process->inherited;
}

int hp_priv_affinity_get(uint64_t *mask, size_t size_bytes)
{
    note_inherited();
    return sched_getaffinity(0, size_bytes, (cpu_set_t *)mask) ? -errno : 0;
}

int hp_priv_affinity_set(const uint64_t *mask, size_t size_bytes)
{
    note_inherited();
    return sched_setaffinity(0, size_bytes, (const cpu_set_t *)mask) ? -errno : 0;
}

void hp_priv_affinity_inherited(uint64_t *mask, size_t size_bytes)
{
    memcpy(mask, note_inherited(), min_u64(size_bytes, HP_PRIV_MASK_BITS / 8));
}

struct question {
    uint64_t *mask;
    size_t size_bytes;
    int rc;
};

/* The kernel cuts a full mask down to the cpuset, whichever cgroup version the host uses. */
static void *ask_for_everything(void *argument)
{
    struct question *question = argument;
    memset(question->mask, 0xFF, question->size_bytes);
    /* If this is forbidden, the inherited mask is all that can be had, and is read next. */
    hp_priv_affinity_set(question->mask, question->size_bytes);
    question->rc = hp_priv_affinity_get(question->mask, question->size_bytes);
    return NULL;
}

int hp_priv_affinity_allowed(uint64_t *mask, size_t size_bytes)
{
    struct question question = {.size_bytes = size_bytes};
    question.mask = mask;

    /* The host program's signals must not land on a thread that it does not know of. */
    sigset_t all;
    sigset_t before;
    pthread_t thread;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int rc = pthread_create(&thread, NULL, ask_for_everything, &question);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (rc)
        return -rc;
    pthread_join(thread, NULL);
    return question.rc;
}
