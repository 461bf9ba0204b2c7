/* Configuration that changes while the program runs, as a series of immutable snapshots.
 *
 * A hot thread attaches a reader, and then pays one load a read. It never enters the kernel for
 * it, and publishing sends it no interrupt. Any other thread reads between hp_live_lock() and
 * hp_live_unlock(), under liburcu. A snapshot is freed once both kinds have moved on.
 *
 * Threads: any may make the cold calls. A reader belongs to one thread at a time.
 * Lifetime: from hp_live_init() to hp_live_destroy(), at a fixed address, as is each reader's.
 */
#ifndef HP_LIVE_H
#define HP_LIVE_H

#include <hotpath/arena.h>

#include <pthread.h>

HP_BEGIN_DECLS

struct hp_live_opts {
    size_t versions; /* how many snapshots may be in use at once: 2 to 65,536; 0 means 8 */

    /* Called for each snapshot as it is freed, on the thread of the cold call, for whatever the
     * snapshot points to. It must not call back into this module.
     */
    void (*on_free)(const void *snapshot, void *context);
    void *context;
};

struct hp_live_reader;

/* Private. */
struct HP_ALIGNED(HP_APART_BYTES) hp_live {
    uint64_t generation;
    unsigned char *snapshots;
    size_t stride_bytes;
    uint64_t mask;

    HP_ALIGNED(HP_APART_BYTES) pthread_mutex_t mutex;
    uint64_t oldest; /* the first generation that is not freed */
    size_t size_bytes;
    struct hp_live_opts opts;
    struct hp_live_reader *readers;
};

/* Private. */
struct hp_live_reader {
    uint64_t generation; /* it has finished with all earlier ones */
    const void *snapshot;
    struct hp_live *live;
    struct hp_live_reader *next;
};

/* Cold. The arena bytes that hp_live_init() needs at most, or 0 if it would refuse the values. */
size_t hp_live_footprint(size_t size_bytes, const struct hp_live_opts *opts);

/* Cold. Publishes a copy of first, which has size_bytes, up to 1 GiB. Snapshots lie in the arena,
 * each on cache lines of its own. opts and err may be NULL. Returns 0, -EINVAL or -ENOSPC.
 */
HP_MUST_USE int hp_live_init(struct hp_live *live, struct hp_arena *arena, size_t size_bytes,
                             const void *first, const struct hp_live_opts *opts,
                             struct hp_error *err);

/* Cold. Frees every snapshot. No thread may be reading. */
void hp_live_destroy(struct hp_live *live);

/* Cold. Frees what it can, then publishes a copy of value. It may wait for threads that are inside
 * hp_live_lock(), but never for a hot reader. Returns 0, or leaves the old value in force and:
 *   -EBUSY    a hot reader has not read since the oldest of opts.versions snapshots
 *   -EDEADLK  the caller is itself inside hp_live_lock()
 */
HP_MUST_USE int hp_live_publish(struct hp_live *live, const void *value, struct hp_error *err);

/* Cold. Frees what it can now, and returns how many old snapshots are still in use. */
size_t hp_live_reclaim(struct hp_live *live);

/* Cold. A reader holds its latest snapshot until it reads again or is detached. Returns 0, -ENOMEM,
 * or -EBUSY if the reader is attached already, here or to another config, where it stays.
 */
int hp_live_attach(struct hp_live *live, struct hp_live_reader *reader);
void hp_live_detach(struct hp_live_reader *reader);

/* Cold, though it takes no lock after a thread's first call. The snapshot is valid until the
 * matching unlock; pairs may nest, and make no other call of this module between them. The thread
 * is registered with liburcu's "mb" flavour, so the program must not register it there too.
 */
const void *hp_live_lock(const struct hp_live *live);
void hp_live_unlock(const struct hp_live *live);

static inline uint64_t hp_priv_live_generation(const struct hp_live *live)
{
    /* Acquire NEW: the snapshot is written. Pairs with release NEW in hp_live_publish(). */
    uint64_t generation = __atomic_load_n(&live->generation, __ATOMIC_ACQUIRE);
    hp_priv_note_acquire(&live->generation);
    return generation;
}

static inline const void *hp_priv_live_snapshot(const struct hp_live *live, uint64_t generation)
{
    return live->snapshots + (generation & live->mask) * live->stride_bytes;
}

/* Hot. The latest snapshot, valid until this reader's next read. Read while idle too, so that old
 * snapshots can go.
 */
static inline const void *hp_live_read(struct hp_live_reader *reader)
{
    uint64_t generation = hp_priv_live_generation(reader->live);
    if (HP_UNLIKELY(generation != reader->generation)) {
        reader->snapshot = hp_priv_live_snapshot(reader->live, generation);
        /* Release OLD: done with the earlier snapshots. Pairs with acquire OLD in reclaiming. */
        __atomic_store_n(&reader->generation, generation, __ATOMIC_RELEASE);
    }
    return reader->snapshot;
}

HP_END_DECLS

#endif
