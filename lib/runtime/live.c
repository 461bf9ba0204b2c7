/* liburcu's "mb" flavour, because the others do not suit hot cores: QSBR makes its readers enter
 * the kernel, and the membarrier and signal flavours interrupt every running thread. Its call_rcu()
 * would start a hidden thread, so the cold caller waits out the grace period itself.
 */
#include <hotpath/live.h>

#include "base/bits.h"
#include "base/fail.h"
#include "host/arena/arena.h"
#include "os/process.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>
#include <urcu/urcu-mb.h>

#define MAX_VERSIONS 65536
#define MAX_SIZE_BYTES ((size_t)1 << 30)

/* Every attached reader of the process. A reader's own fields cannot say whether it is attached:
 * until then, they need no initial value.
 */
struct hp_priv_attachment {
    const struct hp_live *live;
    const struct hp_live_reader *reader;
    struct hp_priv_attachment *next;
};

static int note_attachment(const struct hp_live *live, const struct hp_live_reader *reader)
{
    struct hp_priv_process *process = hp_priv_process_lock();
    struct hp_priv_attachment *found = process->attachments;
    while (found && found->reader != reader)
        found = found->next;
    struct hp_priv_attachment *added = found ? NULL : malloc(sizeof *added);
    if (added) {
        *added = (struct hp_priv_attachment){live, reader, process->attachments};
        process->attachments = added;
    }
    hp_priv_process_unlock(process);
    return found ? -EBUSY : added ? 0 : -ENOMEM;
}

/* Of one reader, or of all for NULL. */
static void forget_attachments(const struct hp_live *live, const struct hp_live_reader *reader)
{
    struct hp_priv_process *process = hp_priv_process_lock();
    for (struct hp_priv_attachment **link = &process->attachments, *each; (each = *link);) {
        if (each->live == live && (!reader || each->reader == reader)) {
            *link = each->next;
            free(each);
        } else {
            link = &each->next;
        }
    }
    hp_priv_process_unlock(process);
}

/* A thread leaves liburcu's list when it ends, which may be after every plugin has been unloaded.
 * So the key's destructor is liburcu's own function, and liburcu is kept loaded.
 */
static int make_key(struct hp_error *err)
{
    void (*unregister)(void) = urcu_mb_unregister_thread;
    struct hp_priv_process *process = hp_priv_process_lock();
    bool is_first = !process->has_live_key;
    int error = is_first ? pthread_key_create(&process->live_key, (void (*)(void *))unregister) : 0;
    process->has_live_key = !error;
    hp_priv_process_unlock(process);
    Dl_info library;
    if (is_first && !hp_priv_is_main_copy() && dladdr((void *)unregister, &library))
        dlopen(library.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
    return error ? hp_priv_system(err, error, "cannot make a thread-specific key") : 0;
}

static int plan(struct hp_live *live, size_t size_bytes, const struct hp_live_opts *opts,
                struct hp_error *err)
{
    *live = (struct hp_live){.size_bytes = size_bytes};
    if (opts)
        live->opts = *opts;
    if (!live->opts.versions)
        live->opts.versions = 8;
    if (!size_bytes || size_bytes > MAX_SIZE_BYTES || live->opts.versions < 2 ||
        live->opts.versions > MAX_VERSIONS)
        return hp_priv_invalid(
            err, "live config keeps 2 to %d versions of 1 byte to 1 GiB, not %zu of %zu",
            MAX_VERSIONS, live->opts.versions, size_bytes);
    live->mask = next_power_of_two(live->opts.versions) - 1;
    live->stride_bytes = round_up(size_bytes, HP_CACHE_LINE_BYTES);
    return 0;
}

size_t hp_live_footprint(size_t size_bytes, const struct hp_live_opts *opts)
{
    struct hp_live live;
    if (plan(&live, size_bytes, opts, NULL))
        return 0;
    return (live.mask + 1) * live.stride_bytes + HP_CACHE_LINE_BYTES;
}

int hp_live_init(struct hp_live *live, struct hp_arena *arena, size_t size_bytes, const void *first,
                 const struct hp_live_opts *opts, struct hp_error *err)
{
    void *memory;
    if (!first)
        return hp_priv_invalid(err, "the first snapshot is NULL");
    int rc = plan(live, size_bytes, opts, err);
    if (!rc)
        rc = make_key(err);
    if (!rc)
        rc = hp_priv_arena_take(&memory, arena, (live->mask + 1) * live->stride_bytes,
                                HP_CACHE_LINE_BYTES, "live config", err);
    if (rc)
        return rc;
    forget_attachments(live, NULL);
    live->snapshots = memcpy(memory, first, size_bytes);
    pthread_mutex_init(&live->mutex, NULL);
    return 0;
}

static void free_before(struct hp_live *live, uint64_t generation)
{
    for (; live->oldest < generation; live->oldest++)
        if (live->opts.on_free)
            live->opts.on_free(hp_priv_live_snapshot(live, live->oldest), live->opts.context);
}

void hp_live_destroy(struct hp_live *live)
{
    if (!live->snapshots)
        return;
    free_before(live, live->generation + 1);
    forget_attachments(live, NULL);
    pthread_mutex_destroy(&live->mutex);
    live->snapshots = NULL;
}

/* Needs the mutex. */
static size_t reclaim(struct hp_live *live)
{
    uint64_t needed = live->generation;
    for (const struct hp_live_reader *reader = live->readers; reader; reader = reader->next) {
        /* Acquire OLD: pairs with release OLD in hp_live_read(). */
        needed = min_u64(needed, __atomic_load_n(&reader->generation, __ATOMIC_ACQUIRE));
        hp_priv_note_acquire(&reader->generation);
    }
    if (needed > live->oldest && !urcu_mb_read_ongoing()) {
        urcu_mb_synchronize_rcu();
        if (__tsan_acquire) /* TSan cannot see into liburcu. */
            __tsan_acquire(&live->oldest);
        free_before(live, needed);
    }
    return live->generation - live->oldest;
}

size_t hp_live_reclaim(struct hp_live *live)
{
    pthread_mutex_lock(&live->mutex);
    size_t in_use = reclaim(live);
    pthread_mutex_unlock(&live->mutex);
    return in_use;
}

int hp_live_publish(struct hp_live *live, const void *value, struct hp_error *err)
{
    if (urcu_mb_read_ongoing())
        return hp_priv_fail(err, -EDEADLK, HP_CAUSE_ARGUMENT, "copy the snapshot and unlock first",
                            "cannot publish from inside hp_live_lock()");

    pthread_mutex_lock(&live->mutex);
    size_t in_use = reclaim(live) + 1;
    if (in_use < live->opts.versions) {
        uint64_t generation = live->generation + 1;
        memcpy((void *)hp_priv_live_snapshot(live, generation), value, live->size_bytes);
        hp_priv_note_release(&live->generation);
        /* Release NEW: pairs with acquire NEW in live.h. */
        __atomic_store_n(&live->generation, generation, __ATOMIC_RELEASE);
    }
    pthread_mutex_unlock(&live->mutex);
    if (in_use < live->opts.versions)
        return 0;
    return hp_priv_fail(err, -EBUSY, HP_CAUSE_BUSY,
                        "make hot threads read while idle too, and detach those that have ended",
                        "cannot publish: a hot reader is %zu versions behind", in_use - 1);
}

int hp_live_attach(struct hp_live *live, struct hp_live_reader *reader)
{
    pthread_mutex_lock(&live->mutex);
    int rc = note_attachment(live, reader);
    if (!rc) {
        *reader = (struct hp_live_reader){
            live->generation, hp_priv_live_snapshot(live, live->generation), live, live->readers};
        live->readers = reader;
    }
    pthread_mutex_unlock(&live->mutex);
    return rc;
}

void hp_live_detach(struct hp_live_reader *reader)
{
    struct hp_live *live = reader->live;
    if (!live)
        return;
    pthread_mutex_lock(&live->mutex);
    struct hp_live_reader **link = &live->readers;
    while (*link != reader)
        link = &(*link)->next;
    *link = reader->next;
    pthread_mutex_unlock(&live->mutex);
    forget_attachments(live, reader);
    *reader = (struct hp_live_reader){0};
}

const void *hp_live_lock(const struct hp_live *live)
{
    const struct hp_priv_process *process = hp_priv_process();
    if (!pthread_getspecific(process->live_key)) {
        urcu_mb_register_thread();
        pthread_setspecific(process->live_key, process);
    }
    urcu_mb_read_lock();
    return hp_priv_live_snapshot(live, hp_priv_live_generation(live));
}

void hp_live_unlock(const struct hp_live *live)
{
    if (__tsan_release)
        __tsan_release((void *)&live->oldest);
    urcu_mb_read_unlock();
}
