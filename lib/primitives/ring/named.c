/* A ring's memory, in a file that two processes map.
 *
 * An end is held by a lock on one byte of the file. The lock belongs to the open file behind the
 * mapping, whose descriptor is closed at once. So the kernel drops it exactly when the mapping
 * goes, however the process ends, and no forked child can keep a dead end looking alive.
 */
#include "base/bits.h"
#include "base/fail.h"
#include "host/arena/arena.h"
#include "os/os.h"
#include "os/shared.h"
#include "primitives/ring/shape.h"

#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

struct file {
    const struct hp_priv_ring_request *request;
    enum hp_end end; /* the one to hold: HP_END_OBSERVER for one of many consumers */
    struct hp_ring_opts opts;
    char path[PATH_MAX];
    int node;
    int fd;
    struct hp_priv_ring_shape shape;
    struct hp_arena memory;
    struct hp_error *err;
};

static int resolve(char path[PATH_MAX], const char *name, struct hp_error *err)
{
    if (!name || !name[name[0] == '/'])
        return hp_priv_invalid(err, "a ring's name cannot be empty");
    bool is_path = strchr(name + 1, '/');
    const char *rest = is_path ? name : name + (name[0] == '/');
    if (snprintf(path, PATH_MAX, "%s%s", is_path ? "" : HP_PRIV_SHM_DIR, rest) >= PATH_MAX)
        return hp_priv_invalid(err, "a ring's path is at most %d bytes", PATH_MAX - 1);
    return 0;
}

/* On any other file system, writeback would make the pages fault again and again. */
static int find_pages(struct file *file)
{
    struct statfs system;
    if (fstatfs(file->fd, &system))
        return hp_priv_system(file->err, errno, "cannot examine %s", file->path);
    if (system.f_type == TMPFS_MAGIC)
        file->memory.pages = HP_PAGES_SMALL;
    else if (system.f_type == HUGETLBFS_MAGIC && system.f_bsize == 1L << 21)
        file->memory.pages = HP_PAGES_2MIB;
    else if (system.f_type == HUGETLBFS_MAGIC && system.f_bsize == 1L << 30)
        file->memory.pages = HP_PAGES_1GIB;
    else
        return hp_priv_fail(file->err, -EINVAL, HP_CAUSE_ARGUMENT,
                            "use a plain name, or a path on tmpfs or hugetlbfs",
                            "%s is on neither tmpfs nor hugetlbfs", file->path);
    file->memory.size_bytes =
        round_up(file->shape.total_bytes, hp_priv_pages_bytes(file->memory.pages));
    return 0;
}

static int allocate(void *context)
{
    const struct file *file = context;
    return hp_priv_shared_allocate(file->fd, file->memory.size_bytes, file->path, file->err);
}

static int refuse(const struct file *file, const char *why)
{
    return hp_priv_fail(file->err, -EPROTO, HP_CAUSE_FORMAT, "use another name, or remove the file",
                        "cannot open %s as %s: %s", file->path, file->request->kind->name, why);
}

static bool is_ring(int fd, struct hp_priv_ring_header *header)
{
    memset(header, 0, sizeof *header);
    /* The kinds differ in their magic's last letter. */
    return pread(fd, header, sizeof *header, 0) > 0 && !memcmp(header->magic, "HPRING", 6) &&
           header->magic[6] && strchr("FMBL", header->magic[6]) && !header->magic[7];
}

static int check_header(struct file *file)
{
    const struct hp_priv_ring_kind *kind = file->request->kind;
    struct hp_priv_ring_header header;
    struct stat status;
    if (fstat(file->fd, &status) || !is_ring(file->fd, &header))
        return refuse(file, "it is not a ring file");
    if (memcmp(header.magic, kind->magic, sizeof header.magic) != 0)
        return refuse(file, "it is a ring of another kind");
    if ((size_t)status.st_size < sizeof header)
        return refuse(file, "it is cut short");
    if (header.version > HP_PRIV_RING_VERSION)
        return refuse(file, "it is of a newer version than this library");
    if (!header.version || kind->plan(&file->shape, header.size_bytes, header.capacity, NULL) ||
        file->shape.capacity != header.capacity || file->shape.unit_bytes != header.unit_bytes)
        return refuse(file, "its header is damaged");
    if ((size_t)status.st_size < file->shape.total_bytes)
        return refuse(file, "it is cut short");
    return 0;
}

static int check_wanted(const struct file *file)
{
    const struct hp_priv_ring_request *request = file->request;
    const struct hp_priv_ring_shape *found = &file->shape;
    size_t size_bytes = request->size_bytes ? request->size_bytes : found->size_bytes;
    size_t capacity = request->capacity ? request->capacity : found->capacity;
    struct hp_priv_ring_shape wanted;
    int rc = request->kind->plan(&wanted, size_bytes, capacity, file->err);
    if (rc || (wanted.size_bytes == found->size_bytes && wanted.capacity == found->capacity))
        return rc;
    return hp_priv_fail(file->err, -EEXIST, HP_CAUSE_ARGUMENT,
                        "pass the same values at both ends, or unlink the old ring",
                        "%s has a message size of %llu and a capacity of %llu, not %llu and %llu",
                        file->path, (unsigned long long)found->size_bytes,
                        (unsigned long long)found->capacity, (unsigned long long)wanted.size_bytes,
                        (unsigned long long)wanted.capacity);
}

static int claim_end(const struct file *file, int fd)
{
    enum hp_end end = file->end;
    if (end == HP_END_OBSERVER || !hp_priv_shared_hold(fd, (int)end))
        return 0;
    if (errno != EAGAIN && errno != EACCES)
        return hp_priv_system(file->err, errno, "cannot lock %s", file->path);
    return hp_priv_fail(file->err, -EBUSY, HP_CAUSE_BUSY,
                        "`fuser -v` on the file names the process", "%s already has a live %s",
                        file->path, end == HP_END_PRODUCER ? "producer" : "consumer");
}

static int touch(const struct hp_arena *memory, bool read_only)
{
    if (!read_only)
        return hp_priv_touch(memory->base, memory->size_bytes);
    for (size_t at = 0; at < memory->size_bytes; at += hp_priv_page_bytes())
        __atomic_load_n((volatile uint64_t *)(void *)(memory->base + at), __ATOMIC_RELAXED);
    return 0;
}

static int map_as_end(struct file *file, bool read_only)
{
    int fd = hp_priv_shared_reopen(file->fd, read_only ? O_RDONLY : O_RDWR);
    if (fd < 0)
        return hp_priv_system(file->err, errno, "cannot open %s", file->path);

    /* Locked last and briefly open, to leave a fork() on another thread little time to inherit it.
     */
    size_t size_bytes = file->memory.size_bytes;
    void *base =
        mmap(NULL, size_bytes, PROT_READ | (read_only ? 0 : PROT_WRITE), MAP_SHARED, fd, 0);
    int rc = base == MAP_FAILED || madvise(base, size_bytes, MADV_DONTFORK)
                 ? hp_priv_system(file->err, errno, "cannot map %s", file->path)
                 : claim_end(file, fd);
    close(fd);
    file->memory.base = base == MAP_FAILED ? NULL : base;
    file->memory.used_bytes = file->shape.total_bytes;
    file->memory.node = HP_NODE_UNVERIFIED;
    file->memory.owner_pid = getpid();
    if (rc || file->request->end == HP_END_OBSERVER)
        return rc;
    if (touch(&file->memory, read_only))
        return refuse(file, "it has holes that its file system cannot fill");
    return hp_priv_arena_secure(&file->memory, file->node, file->opts.memory.allow, file->path,
                                file->err);
}

static int attach(struct file *file)
{
    int rc = check_header(file);
    if (!rc)
        rc = check_wanted(file);
    if (!rc)
        rc = find_pages(file);
    if (!rc)
        rc = map_as_end(file, file->end == HP_END_OBSERVER);
    if (!rc && !file->request->kind->is_sound((struct hp_priv_ring_header *)file->memory.base))
        rc = refuse(file, "its messages are damaged");
    return rc;
}

/* The file gets its name only when it is whole, so nobody ever opens half a ring.
 * Returns -EAGAIN if another process was quicker.
 */
static int create(struct file *file)
{
    const struct hp_priv_ring_request *request = file->request;
    int rc = request->kind->plan(&file->shape, request->size_bytes, request->capacity, file->err);
    if (rc)
        return rc;

    char folder[PATH_MAX];
    memcpy(folder, file->path, sizeof folder);
    file->fd = open(dirname(folder), O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
    if (file->fd < 0 || fchmod(file->fd, 0600))
        return hp_priv_system(file->err, errno, "cannot create %s", file->path);
    rc = find_pages(file);
    if (!rc)
        rc = hp_priv_arena_on_node(file->node, file->opts.memory.allow, allocate, file, file->err);
    if (!rc)
        rc = map_as_end(file, false);
    if (rc)
        return rc;
    hp_priv_ring_format(request->kind, (struct hp_priv_ring_header *)file->memory.base,
                        &file->shape);

    if (!fchmod(file->fd, file->opts.mode ? file->opts.mode : 0600) &&
        !hp_priv_shared_link(file->fd, file->path))
        return 0;
    return errno == EEXIST ? -EAGAIN
                           : hp_priv_system(file->err, errno, "cannot create %s", file->path);
}

static int attach_or_create(struct file *file, bool may_create)
{
    hp_priv_reserve_standard_streams();
    file->fd = open(file->path, O_RDONLY | HP_PRIV_SHARED_FLAGS);
    int rc;
    if (file->fd >= 0)
        rc = attach(file);
    else if (errno == ENOENT && may_create)
        rc = create(file);
    else
        rc = hp_priv_system(file->err, errno, "cannot open %s", file->path);
    if (rc) {
        hp_arena_destroy(&file->memory);
        if (file->fd >= 0)
            close(file->fd);
    }
    return rc;
}

static void set_state(const struct hp_priv_ring_link *link, enum hp_end_state state)
{
    if (link->end != HP_END_OBSERVER)
        __atomic_store_n(&link->header->end_states[link->end], state, __ATOMIC_SEQ_CST);
}

int hp_priv_ring_open(const struct hp_priv_ring_request *request, struct hp_priv_ring_link *link,
                      struct hp_arena *memory, struct hp_error *err)
{
    struct file file = {.request = request, .end = request->end, .err = err};
    if (request->kind->many_consumers && request->end == HP_END_CONSUMER)
        file.end = HP_END_OBSERVER;
    if (request->opts)
        file.opts = *request->opts;
    if ((unsigned)request->end > HP_END_OBSERVER)
        return hp_priv_invalid(err, "end is %d, which is no hp_end", (int)request->end);
    if (file.opts.memory.pages)
        return hp_priv_invalid(err, "a named ring gets huge pages from a path on hugetlbfs");

    bool may_create = request->size_bytes && request->capacity && request->end != HP_END_OBSERVER;
    int rc = resolve(file.path, request->name, err);
    if (!rc)
        rc = hp_priv_arena_choose_node(&file.node, &file.opts.memory, err);
    if (!rc)
        rc = attach_or_create(&file, may_create);
    if (rc == -EAGAIN)
        rc = attach_or_create(&file, false);
    if (rc)
        return rc;

    *memory = file.memory;
    *link = (struct hp_priv_ring_link){(void *)memory->base, file.fd, file.end};
    set_state(link, HP_END_ALIVE);
    return 0;
}

void hp_priv_ring_close(struct hp_priv_ring_link *link, struct hp_arena *memory)
{
    if (memory->owner_pid == getpid())
        set_state(link, HP_END_CLOSED);
    hp_arena_destroy(memory);
    close(link->fd);
}

static bool is_held(const struct hp_priv_ring_link *link, enum hp_end end)
{
    return hp_priv_shared_is_held(link->fd, (int)end);
}

enum hp_end_state hp_priv_ring_state(const struct hp_priv_ring_link *link, enum hp_end end)
{
    if (link->fd < 0)
        return HP_END_ALIVE;
    const uint32_t *word = &link->header->end_states[end];
    uint32_t said = __atomic_load_n(word, __ATOMIC_SEQ_CST);
    if (said != HP_END_ALIVE)
        return said == HP_END_CLOSED ? HP_END_CLOSED : HP_END_ABSENT;
    if (is_held(link, end))
        return HP_END_ALIVE;

    /* It may have closed since the word was read, and another may have attached after that. */
    if (__atomic_load_n(word, __ATOMIC_SEQ_CST) == HP_END_CLOSED)
        return HP_END_CLOSED;
    return is_held(link, end) ? HP_END_ALIVE : HP_END_DEAD;
}

void hp_priv_ring_read_stats(const struct hp_priv_ring_link *link, struct hp_ring_stats *stats)
{
    *stats = (struct hp_ring_stats){
        .full_count = __atomic_load_n(&link->header->full_count, __ATOMIC_RELAXED),
        .producer = hp_priv_ring_state(link, HP_END_PRODUCER),
        .consumer = hp_priv_ring_state(link, HP_END_CONSUMER),
        .removed = hp_priv_shared_is_removed(link->fd),
        .too_big_count = __atomic_load_n(&link->header->too_big_count, __ATOMIC_RELAXED),
    };
}

int hp_ring_unlink(const char *name, struct hp_error *err)
{
    char path[PATH_MAX];
    int rc = resolve(path, name, err);
    if (rc)
        return rc;
    int fd = open(path, O_RDONLY | HP_PRIV_SHARED_FLAGS);
    if (fd < 0)
        return hp_priv_system(err, errno, "cannot open %s", path);

    struct hp_priv_ring_header header;
    bool ours = is_ring(fd, &header);
    close(fd);
    if (!ours)
        return hp_priv_fail(err, -EPROTO, HP_CAUSE_FORMAT, NULL, "%s is not a ring file", path);
    return unlink(path) ? hp_priv_system(err, errno, "cannot remove %s", path) : 0;
}
