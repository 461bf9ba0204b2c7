/* The writer's side. As with a named ring, its lock belongs to the open file behind the mapping,
 * so it goes exactly when the process does.
 */
#include "base/bits.h"
#include "base/fail.h"
#include "host/arena/arena.h"
#include "os/os.h"
#include "os/shared.h"
#include "runtime/counters/layout.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#define DEFAULT_MAX_COUNT 64
#define PATH_BYTES (sizeof HP_PRIV_SHM_DIR COUNTERS_PREFIX + HP_COUNTERS_NAME_BYTES)

struct creation {
    struct hp_counters *counters;
    struct hp_counters_opts opts;
    char path[PATH_BYTES];
    int node;
    struct hp_error *err;
};

static struct counters_header *header_of(const struct hp_counters *counters)
{
    return (struct counters_header *)counters->memory.base;
}

static void name_file(char path[PATH_BYTES], const struct hp_counters *counters)
{
    snprintf(path, PATH_BYTES, "%s" COUNTERS_PREFIX "%s", counters->is_file ? HP_PRIV_SHM_DIR : "",
             counters->name);
}

static int check_name(const char *name, struct hp_error *err)
{
    if (name && is_counter_name(name))
        return 0;
    return hp_priv_invalid(err, "a name is 1 to %d letters, digits, '_', '-' or '.', not \"%.80s\"",
                           HP_COUNTERS_NAME_BYTES - 1, name ? name : "");
}

static int check_opts(const struct hp_counters_opts *opts, struct hp_error *err)
{
    if (opts->max_count > HP_COUNTERS_MAX_COUNT)
        return hp_priv_invalid(err, "a program publishes at most %d counters, not %zu",
                               HP_COUNTERS_MAX_COUNT, opts->max_count);
    if (opts->hist_bytes > HP_COUNTERS_MAX_HIST_BYTES)
        return hp_priv_invalid(err, "published histograms take at most %s, not %zu bytes",
                               hp_priv_size(HP_COUNTERS_MAX_HIST_BYTES).text, opts->hist_bytes);
    if (opts->file_mode > 0777)
        return hp_priv_invalid(err, "file_mode is at most 0777, not %#o", opts->file_mode);
    return opts->memory.pages ? hp_priv_invalid(err, "counters are kept on small pages") : 0;
}

static int allocate(void *context)
{
    const struct creation *creation = context;
    return hp_priv_shared_allocate(creation->counters->fd, creation->counters->memory.size_bytes,
                                   creation->path, creation->err);
}

static int map(const struct creation *creation)
{
    struct hp_arena *memory = &creation->counters->memory;
    int fd = hp_priv_shared_reopen(creation->counters->fd, O_RDWR);
    if (fd < 0)
        return hp_priv_system(creation->err, errno, "cannot open %s", creation->path);
    void *base = mmap(NULL, memory->size_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    int failure = base == MAP_FAILED || madvise(base, memory->size_bytes, MADV_DONTFORK) ||
                          hp_priv_shared_hold(fd, WRITER_BYTE)
                      ? errno
                      : -hp_priv_touch(base, memory->size_bytes);
    close(fd);
    memory->base = base == MAP_FAILED ? NULL : base;
    memory->owner_pid = getpid();
    if (failure)
        return hp_priv_system(creation->err, failure, "cannot map %s", creation->path);

    /* Without the histograms, each counter is locked as it is added. */
    struct hp_arena part = *memory;
    if (creation->opts.unlocked_hists)
        part.size_bytes = hp_priv_page_bytes();
    int rc = hp_priv_arena_secure(&part, creation->node, creation->opts.memory.allow,
                                  "the counters", creation->err);
    memory->locked = part.locked;
    memory->node = hp_priv_node_of_range(base, memory->size_bytes, hp_priv_page_bytes());
    return rc;
}

static void format(struct hp_counters *counters)
{
    struct counters_header *header = header_of(counters);
    *header = (struct counters_header){.magic = COUNTERS_MAGIC,
                                       .version = COUNTERS_VERSION,
                                       .size_bytes = counters->memory.size_bytes,
                                       .used_bytes = sizeof *header,
                                       .started_ns = hp_priv_system_ns(CLOCK_REALTIME),
                                       .pid_namespace = own_pid_namespace(),
                                       .pid = (uint32_t)getpid()};
    memcpy(header->name, counters->name, sizeof header->name);
    counters->memory.used_bytes = sizeof *header;
}

static bool is_at(int fd, const char *path)
{
    struct stat opened, named;
    return !fstat(fd, &opened) && !lstat(path, &named) && opened.st_dev == named.st_dev &&
           opened.st_ino == named.st_ino;
}

static int refuse_busy(const char *path, struct hp_error *err)
{
    return hp_priv_fail(err, -EBUSY, HP_CAUSE_BUSY, "`fuser -v` on the file names the process",
                        "%s already has a live writer", path);
}

/* The second lock keeps two successors from removing each other's new file. */
static int remove_dead(const char *path, struct hp_error *err)
{
    char magic[sizeof COUNTERS_MAGIC] = "";
    int fd = open(path, O_RDWR | O_NOFOLLOW | HP_PRIV_SHARED_FLAGS);
    if (fd < 0)
        return errno == ENOENT ? 0 : hp_priv_system(err, errno, "cannot replace %s", path);
    int rc = 0;
    if (pread(fd, magic, sizeof magic, 0) < 0 || memcmp(magic, COUNTERS_MAGIC, sizeof magic) != 0)
        rc = hp_priv_fail(err, -EPROTO, HP_CAUSE_FORMAT, "use another name, or remove the file",
                          "%s exists, and is not a counters file", path);
    else if (hp_priv_shared_is_held(fd, WRITER_BYTE) || hp_priv_shared_hold(fd, SUCCESSOR_BYTE))
        rc = refuse_busy(path, err);
    else if (is_at(fd, path) && unlink(path))
        rc = hp_priv_system(err, errno, "cannot replace %s", path);
    close(fd);
    return rc;
}

/* Only now can a reader find it, so none sees half a header. */
static int reveal(const struct creation *creation)
{
    int fd = creation->counters->fd;
    bool failed =
        creation->counters->is_file
            ? fchmod(fd, creation->opts.file_mode) || hp_priv_shared_link(fd, creation->path)
            : fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW) || fchmod(fd, WHOLE_MEMFD_MODE);
    if (failed && errno == EEXIST)
        return refuse_busy(creation->path, creation->err);
    return failed ? hp_priv_system(creation->err, errno, "cannot create %s", creation->path) : 0;
}

static int create(struct creation *creation)
{
    struct hp_counters *counters = creation->counters;
    counters->fd = counters->is_file
                       ? open(HP_PRIV_SHM_DIR, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600)
                       : memfd_create(creation->path, MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (counters->fd < 0)
        return hp_priv_system(creation->err, errno, "cannot create %s", creation->path);
    int rc = hp_priv_arena_on_node(creation->node, creation->opts.memory.allow, allocate, creation,
                                   creation->err);
    if (!rc && !(rc = map(creation))) {
        format(counters);
        rc = reveal(creation);
    }
    if (rc) {
        hp_arena_destroy(&counters->memory);
        close(counters->fd);
    }
    return rc;
}

int hp_counters_create(struct hp_counters *counters, const char *name,
                       const struct hp_counters_opts *opts, struct hp_error *err)
{
    struct hp_counters made = {0};
    struct creation creation = {.counters = &made, .err = err};
    *counters = made;
    hp_priv_reserve_standard_streams();
    if (opts)
        creation.opts = *opts;
    int rc = check_name(name, err);
    if (rc || (rc = check_opts(&creation.opts, err)))
        return rc;

    snprintf(made.name, sizeof made.name, "%s", name);
    made.is_file = creation.opts.file_mode;
    made.allow = creation.opts.memory.allow;
    made.unlocked_hists = creation.opts.unlocked_hists;
    made.max_count = creation.opts.max_count ? creation.opts.max_count : DEFAULT_MAX_COUNT;
    made.memory.size_bytes = round_up(sizeof(struct counters_header) + creation.opts.hist_bytes +
                                          made.max_count * MAX_RECORD_BYTES,
                                      hp_priv_page_bytes());
    name_file(creation.path, &made);
    rc = hp_priv_arena_choose_node(&creation.node, &creation.opts.memory, err);
    if (!rc && made.is_file)
        rc = remove_dead(creation.path, err);
    if (!rc && !(rc = create(&creation)))
        *counters = made;
    return rc;
}

void hp_counters_destroy(struct hp_counters *counters)
{
    if (!counters->memory.base)
        return;
    if (counters->memory.owner_pid == getpid()) {
        char path[PATH_BYTES];
        name_file(path, counters);
        __atomic_store_n(&header_of(counters)->closed, 1, __ATOMIC_SEQ_CST);
        if (counters->is_file && is_at(counters->fd, path))
            unlink(path);
    }
    hp_arena_destroy(&counters->memory);
    close(counters->fd);
    *counters = (struct hp_counters){0};
}

static struct counters_record *record_at(const struct hp_counters *counters, size_t offset)
{
    return (struct counters_record *)(counters->memory.base + offset);
}

static int check_new(const struct hp_counters *counters, const char *name, size_t value_bytes,
                     struct hp_error *err)
{
    int rc = check_name(name, err);
    if (rc)
        return rc;
    for (size_t at = sizeof(struct counters_header); at < counters->memory.used_bytes;
         at += sizeof(struct counters_record) + record_at(counters, at)->value_bytes)
        if (!strcmp(record_at(counters, at)->name, name))
            return hp_priv_fail(err, -EEXIST, HP_CAUSE_ARGUMENT,
                                "add it once, and pass the handle to whatever counts in it",
                                "%s already publishes %s", counters->name, name);
    if (counters->count == counters->max_count)
        return hp_priv_fail(err, -ENOSPC, HP_CAUSE_NO_SPACE, "raise opts.max_count",
                            "cannot add %s: all %zu counters are taken", name, counters->count);

    /* A histogram may not eat the room of the counters that are still to come. */
    size_t owed_bytes = (counters->max_count - counters->count - 1) * MAX_RECORD_BYTES;
    size_t room_bytes = counters->memory.size_bytes - counters->memory.used_bytes - owed_bytes -
                        sizeof(struct counters_record);
    if (value_bytes > room_bytes)
        return hp_priv_fail(
            err, -ENOSPC, HP_CAUSE_NO_SPACE, "add its hp_hist_footprint() to opts.hist_bytes",
            "cannot add %s: it needs %zu bytes, and %zu are left", name, value_bytes, room_bytes);
    return 0;
}

/* Where the next record's values go. */
static void *next_values(const struct hp_counters *counters)
{
    return record_at(counters, counters->memory.used_bytes) + 1;
}

static void commit(struct hp_counters *counters, const char *name, enum hp_counter_kind kind,
                   size_t value_bytes)
{
    struct counters_record *record = record_at(counters, counters->memory.used_bytes);
    *record = (struct counters_record){.kind = kind, .value_bytes = (uint32_t)value_bytes};
    snprintf(record->name, sizeof record->name, "%s", name);
    counters->count++;
    counters->memory.used_bytes += sizeof *record + value_bytes;
    __atomic_store_n(&header_of(counters)->used_bytes, counters->memory.used_bytes,
                     __ATOMIC_SEQ_CST);
}

static int lock_next(struct hp_counters *counters, size_t value_bytes, struct hp_error *err)
{
    bool optional = counters->allow & HP_ALLOW_UNLOCKED;
    int rc = hp_priv_lock(next_values(counters), value_bytes, "a counter", optional ? NULL : err);
    if (rc && optional)
        counters->memory.locked = false;
    return optional ? 0 : rc;
}

int hp_counters_add(struct hp_counters *counters, const char *name, enum hp_counter_kind kind,
                    struct hp_counter **counter, struct hp_error *err)
{
    *counter = NULL;
    if ((unsigned)kind > HP_COUNTER_PORT || kind == HP_COUNTER_HIST)
        return hp_priv_invalid(err, "hp_counters_add() takes no kind %d", (int)kind);
    size_t value_bytes = kind == HP_COUNTER_PORT ? PORT_VALUE_BYTES : RECORD_UNIT_BYTES;
    int rc = check_new(counters, name, value_bytes, err);
    if (!rc && counters->unlocked_hists)
        rc = lock_next(counters, value_bytes, err);
    if (rc)
        return rc;
    /* All ones is HP_COUNT_UNKNOWN. */
    *counter = memset(next_values(counters), kind == HP_COUNTER_PORT ? 0xFF : 0, value_bytes);
    commit(counters, name, kind, value_bytes);
    return 0;
}

int hp_counters_add_hist(struct hp_counters *counters, const char *name, struct hp_hist *hist,
                         const struct hp_hist_opts *opts, struct hp_error *err)
{
    /* The footprint allows for aligning, which these values do not need. */
    size_t value_bytes = hp_hist_footprint(opts) / RECORD_UNIT_BYTES * RECORD_UNIT_BYTES;
    int rc = check_new(counters, name, value_bytes, err);
    if (rc)
        return rc;
    struct hp_arena room = {.base = next_values(counters), .size_bytes = value_bytes};
    if (!(rc = hp_hist_init(hist, &room, opts, err)))
        commit(counters, name, HP_COUNTER_HIST, value_bytes);
    return rc;
}
