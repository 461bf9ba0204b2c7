/* Counters, gauges, histograms and the state of rings, pools and ports, published in shared memory
 * for `hotpath top`, `hotpath use` or a reader of your own.
 *
 * A reader maps the memory read-only and takes no lock, so all it can cost the writer is a cache
 * miss. Each number is read whole, but two numbers need not be of the same instant.
 *
 * Threads: one at a time creates, adds and destroys. Each counter has one writer at a time, which
 * may be any thread, and cache lines of its own.
 * Lifetime: counters and histograms end with hp_counters_destroy(). A forked child has none.
 */
#ifndef HP_COUNTERS_H
#define HP_COUNTERS_H

#include <hotpath/hist.h>
#include <hotpath/pool.h>
#include <hotpath/port.h>
#include <hotpath/ring_common.h>

HP_BEGIN_DECLS

/* A name is letters, digits, '_', '-' and '.'. This counts its terminating zero. */
#define HP_COUNTERS_NAME_BYTES 56
#define HP_COUNTERS_MAX_COUNT 4096
#define HP_COUNTERS_MAX_HIST_BYTES ((size_t)256 << 20)

/* New kinds are added at the end. */
enum hp_counter_kind {
    HP_COUNTER_EVENTS, /* a total that only grows */
    HP_COUNTER_ERRORS, /* likewise, of something that should not happen */
    HP_COUNTER_GAUGE,  /* a level, which is shown as an int64_t */
    HP_COUNTER_HIST,
    HP_COUNTER_RING,
    HP_COUNTER_POOL,
    HP_COUNTER_PORT,
};

struct hp_counters_opts {
    size_t max_count;            /* of counters and histograms together; 0 means 64 */
    size_t hist_bytes;           /* the sum of the histograms' footprints */
    struct hp_arena_opts memory; /* the node, and whether unlocked will do; pages stays 0 */
    /* By default the memory is found through /proc, by the same user or by root, and goes with the
     * process however that ends. With a mode, such as 0644, it is the file /dev/shm/hotpath.NAME
     * instead, which others can read, and which stays after a crash until NAME is created again.
     */
    unsigned file_mode;
    bool unlocked_hists; /* lock only the counters, where no hot thread records a histogram */
};

/* Read name and memory; the rest is private. */
struct hp_counters {
    char name[HP_COUNTERS_NAME_BYTES];
    struct hp_arena memory;
    size_t count, max_count;
    int fd;
    unsigned allow;
    bool is_file, unlocked_hists;
};

struct hp_counter;

/* Cold. Begins to publish under the program's name. opts and err may be NULL. Returns 0, an
 * arena's error, -EINVAL for a bad name or a size past its limit, or with a file_mode:
 *   -EBUSY   a live process has that name
 *   -EPROTO  a foreign file has that name; it is left alone
 *   -ENOSPC  /dev/shm is too small
 */
HP_MUST_USE int hp_counters_create(struct hp_counters *counters, const char *name,
                                   const struct hp_counters_opts *opts, struct hp_error *err);

/* Cold. Adds a counter of any kind but HP_COUNTER_HIST, at zero.
 * Returns 0, -EINVAL, -EEXIST if the name is taken, -ENOSPC past max_count, or with unlocked_hists
 * -ENOMEM if it cannot be locked.
 */
HP_MUST_USE int hp_counters_add(struct hp_counters *counters, const char *name,
                                enum hp_counter_kind kind, struct hp_counter **counter,
                                struct hp_error *err);

/* Cold. Likewise, in place of hp_hist_init(). Record into it as usual, and never reset it. One
 * whose name ends in "_ns" is shown as durations.
 */
HP_MUST_USE int hp_counters_add_hist(struct hp_counters *counters, const char *name,
                                     struct hp_hist *hist, const struct hp_hist_opts *opts,
                                     struct hp_error *err);

/* Cold. Removes the file, if any. Open views keep the last values. Harmless if all zero. */
void hp_counters_destroy(struct hp_counters *counters);

static inline void hp_priv_counter_store(struct hp_counter *counter, size_t word, uint64_t value)
{
    __atomic_store_n((uint64_t *)(void *)counter + word, value, __ATOMIC_RELAXED);
}

/* Hot, for events, errors and gauges. One plain store. */
static inline void hp_counter_set(struct hp_counter *counter, uint64_t value)
{
    hp_priv_counter_store(counter, 0, value);
}

/* Hot. Likewise; with one writer it needs no locked instruction. */
static inline void hp_counter_add(struct hp_counter *counter, uint64_t count)
{
    hp_counter_set(counter, *(const uint64_t *)(void *)counter + count);
}

/* Hot. For a ring of either kind, from its statistics, or for a queue of your own. */
void hp_counter_set_ring(struct hp_counter *counter, uint64_t depth, uint64_t capacity,
                         uint64_t full_count);

/* Hot, on the thread that owns the pool. */
void hp_counter_set_pool(struct hp_counter *counter, const struct hp_pool *pool);

/* Hot. For a counter of that kind, about a table of your own. */
void hp_counter_set_usage(struct hp_counter *counter, uint64_t in_use, uint64_t capacity,
                          uint64_t high_water);

/* Hot, on the thread that owns the port. counts is from hp_port_read_counters(), which may enter
 * the kernel. With NULL, only received, sent, send_full and send_failed are brought up to date.
 */
void hp_counter_set_port(struct hp_counter *counter, const struct hp_port *port,
                         const struct hp_port_counters *counts);

/* The reader's side. All of it is cold, and a view is for one thread at a time. */

/* Calls found with the path of each publisher that the caller may see, by rising pid, and then of
 * each file. A publisher that has forked can come more than once.
 */
void hp_counters_find(void (*found)(const char *path, void *context), void *context);

/* Read the first three; together they tell one run of a program from another. */
struct hp_counters_view {
    char name[HP_COUNTERS_NAME_BYTES];
    int pid;             /* in the reader's namespace; 0 if that is unknown */
    uint64_t started_ns; /* CLOCK_REALTIME */
    const unsigned char *base;
    size_t size_bytes;
    int fd;
};

/* Returns 0, -ENOENT, -EACCES, or -EPROTO; err then says whether the file is foreign, cut,
 * damaged or of a newer version. A view stays with its run: a restarted program needs a new one.
 */
HP_MUST_USE int hp_counters_view_open(struct hp_counters_view *view, const char *path,
                                      struct hp_error *err);

/* Alive, closed or dead. Values read after either of the last two are final. */
enum hp_end_state hp_counters_view_writer(const struct hp_counters_view *view);

/* Of the fields after kind, only those of that kind are set. */
struct hp_counter_reading {
    char name[HP_COUNTERS_NAME_BYTES];
    enum hp_counter_kind kind;
    uint64_t value;               /* of a ring, its depth; of a pool, the objects in use */
    uint64_t capacity;            /* ring or pool; 0 until it is first set */
    uint64_t full_count;          /* ring */
    uint64_t high_water;          /* pool */
    struct hp_port_counters port; /* HP_COUNT_UNKNOWN where not published */
    struct hp_hist hist;          /* for hp_hist_snapshot(), while the view is open */
    size_t cursor;
    bool knows_ends; /* ring: a housekeeper publishes it, so the next two are set */
    enum hp_end_state producer, consumer;
};

/* Moves reading, all zero at first, to the next counter in the order of adding, past any of a
 * kind that is newer than this library. Returns 1, 0 at the end, or -EPROTO.
 */
HP_MUST_USE int hp_counters_view_next(const struct hp_counters_view *view,
                                      struct hp_counter_reading *reading, struct hp_error *err);

/* Harmless if all zero. */
void hp_counters_view_close(struct hp_counters_view *view);

HP_END_DECLS

#endif
