/* The reader's side. The file can change under it, so what is checked is always a copy. */
#include "base/fail.h"
#include "os/os.h"
#include "os/shared.h"
#include "runtime/counters/layout.h"

#include <dirent.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define MEMFD_LINK "/memfd:" COUNTERS_PREFIX

/* The limits of the writer, and room for its rounding to pages. */
#define MAX_FILE_BYTES (HP_COUNTERS_MAX_HIST_BYTES + ((size_t)2 << 20))

struct search {
    void (*found)(const char *path, void *context);
    void *context;
};

static void for_each_entry(const char *folder, void (*visit)(const char *, const struct search *),
                           const char *first_characters, const struct search *search)
{
    struct dirent **entries;
    int count = scandir(folder, &entries, NULL, versionsort);
    for (int i = 0; i < count; i++) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s%s", folder, entries[i]->d_name);
        if (strchr(first_characters, entries[i]->d_name[0]))
            visit(path, search);
        free(entries[i]);
    }
    if (count >= 0)
        free(entries);
}

/* Readers have the memfd open too. The link's own mode tells their descriptors from a writer's. */
static void visit_descriptor(const char *path, const struct search *search)
{
    char target[sizeof MEMFD_LINK - 1];
    struct stat link, file;
    if (readlink(path, target, sizeof target) == sizeof target &&
        !memcmp(target, MEMFD_LINK, sizeof target) && !lstat(path, &link) &&
        link.st_mode & S_IWUSR && !stat(path, &file) && (file.st_mode & 0777) == WHOLE_MEMFD_MODE)
        search->found(path, search->context);
}

static void visit_process(const char *path, const struct search *search)
{
    char folder[64];
    snprintf(folder, sizeof folder, "%.32s/fd/", path);
    for_each_entry(folder, visit_descriptor, "0123456789", search);
}

static void visit_file(const char *path, const struct search *search)
{
    static const char start[] = HP_PRIV_SHM_DIR COUNTERS_PREFIX;
    if (!strncmp(path, start, sizeof start - 1))
        search->found(path, search->context);
}

void hp_counters_find(void (*found)(const char *path, void *context), void *context)
{
    const struct search search = {found, context};
    for_each_entry("/proc/", visit_process, "123456789", &search);
    for_each_entry(HP_PRIV_SHM_DIR, visit_file, COUNTERS_PREFIX, &search);
}

static int refuse(const char *whose, const char *why, struct hp_error *err)
{
    return hp_priv_fail(err, -EPROTO, HP_CAUSE_FORMAT, NULL, "cannot read the counters of %s: %s",
                        whose, why);
}

static int read_header(int fd, struct counters_header *header, const char *path,
                       struct hp_error *err)
{
    struct stat status;
    if (fstat(fd, &status) || !S_ISREG(status.st_mode) ||
        pread(fd, header, sizeof *header, 0) < 0 ||
        memcmp(header->magic, COUNTERS_MAGIC, sizeof header->magic) != 0)
        return refuse(path, "it is not a counters file", err);
    if (header->version > COUNTERS_VERSION)
        return refuse(path, "it is of a newer version than this library", err);
    if ((size_t)status.st_size < sizeof *header)
        return refuse(path, "it is cut short", err);
    if (!header->version || header->size_bytes < sizeof *header ||
        header->size_bytes > MAX_FILE_BYTES || header->pid > INT_MAX ||
        !is_counter_name(header->name))
        return refuse(path, "its header is damaged", err);
    return (size_t)status.st_size < header->size_bytes ? refuse(path, "it is cut short", err) : 0;
}

static int pid_of(const struct counters_header *header, const char *path)
{
    if (header->pid_namespace == own_pid_namespace())
        return (int)header->pid;
    char *end;
    long pid = strncmp(path, "/proc/", 6) ? 0 : strtol(path + 6, &end, 10);
    return pid > 0 && !strncmp(end, "/fd/", 4) ? (int)pid : 0;
}

int hp_counters_view_open(struct hp_counters_view *view, const char *path, struct hp_error *err)
{
    struct counters_header header = {0};
    *view = (struct hp_counters_view){0};
    hp_priv_reserve_standard_streams();
    int fd = open(path, O_RDONLY | HP_PRIV_SHARED_FLAGS);
    if (fd < 0)
        return hp_priv_system(err, errno, "cannot open %s", path);
    int rc = read_header(fd, &header, path, err);
    void *base = rc ? NULL : mmap(NULL, header.size_bytes, PROT_READ, MAP_SHARED, fd, 0);
    if (base == MAP_FAILED)
        rc = hp_priv_system(err, errno, "cannot map %s", path);
    if (rc) {
        close(fd);
        return rc;
    }
    *view = (struct hp_counters_view){.pid = pid_of(&header, path),
                                      .started_ns = header.started_ns,
                                      .base = base,
                                      .size_bytes = header.size_bytes,
                                      .fd = fd};
    memcpy(view->name, header.name, sizeof view->name);
    return 0;
}

void hp_counters_view_close(struct hp_counters_view *view)
{
    if (view->base) {
        munmap((void *)view->base, view->size_bytes);
        close(view->fd);
    }
    *view = (struct hp_counters_view){0};
}

/* Touching a page past the end would be SIGBUS. A memfd is sealed, but a file can be cut. */
static bool is_cut(const struct hp_counters_view *view)
{
    struct stat status;
    return fstat(view->fd, &status) || (size_t)status.st_size < view->size_bytes;
}

static const struct counters_header *header_of(const struct hp_counters_view *view)
{
    return (const struct counters_header *)view->base;
}

enum hp_end_state hp_counters_view_writer(const struct hp_counters_view *view)
{
    /* In this order, since a writer says that it has closed before it lets go of the lock. */
    bool held = hp_priv_shared_is_held(view->fd, WRITER_BYTE);
    if (!is_cut(view) && __atomic_load_n(&header_of(view)->closed, __ATOMIC_SEQ_CST))
        return HP_END_CLOSED;
    return held ? HP_END_ALIVE : HP_END_DEAD;
}

static bool read_values(const struct counters_record *record, const uint64_t *values,
                        struct hp_counter_reading *reading)
{
    *reading = (struct hp_counter_reading){.kind = record->kind, .cursor = reading->cursor};
    memcpy(reading->name, record->name, sizeof reading->name);
    if (record->kind == HP_COUNTER_HIST)
        return !hp_hist_view(&reading->hist, values, record->value_bytes, NULL);

    uint64_t words[PORT_WORDS];
    size_t count = record->kind == HP_COUNTER_PORT ? PORT_WORDS : WORD_CONSUMER + 1;
    if (record->value_bytes < count * sizeof *words)
        return false;
    for (size_t word = 0; word < count; word++)
        words[word] = __atomic_load_n(&values[word], __ATOMIC_RELAXED);
    if (record->kind == HP_COUNTER_PORT) {
        memcpy(&reading->port, words, sizeof words);
        return true;
    }
    reading->value = words[WORD_USED];
    reading->capacity = words[WORD_CAPACITY];
    reading->full_count = record->kind == HP_COUNTER_RING ? words[WORD_FULL_COUNT] : 0;
    reading->high_water = record->kind == HP_COUNTER_POOL ? words[WORD_HIGH_WATER] : 0;
    reading->knows_ends = record->kind == HP_COUNTER_RING &&
                          words[WORD_PRODUCER] - 1 <= HP_END_DEAD &&
                          words[WORD_CONSUMER] - 1 <= HP_END_DEAD;
    if (reading->knows_ends) {
        reading->producer = (enum hp_end_state)(words[WORD_PRODUCER] - 1);
        reading->consumer = (enum hp_end_state)(words[WORD_CONSUMER] - 1);
    }
    return true;
}

int hp_counters_view_next(const struct hp_counters_view *view, struct hp_counter_reading *reading,
                          struct hp_error *err)
{
    if (is_cut(view))
        return refuse(view->name, "it is cut short", err);
    uint64_t used_bytes = __atomic_load_n(&header_of(view)->used_bytes, __ATOMIC_SEQ_CST);
    if (!reading->cursor)
        reading->cursor = sizeof(struct counters_header);
    if (used_bytes > view->size_bytes || used_bytes < reading->cursor ||
        used_bytes % RECORD_UNIT_BYTES)
        return refuse(view->name, "its header is damaged", err);

    while (reading->cursor < used_bytes) {
        struct counters_record record;
        memcpy(&record, view->base + reading->cursor, sizeof record);
        size_t values_at = reading->cursor + sizeof record;
        if (!is_counter_name(record.name) || record.value_bytes % RECORD_UNIT_BYTES ||
            record.value_bytes > used_bytes - values_at)
            return refuse(view->name, "a record is damaged", err);
        reading->cursor = values_at + record.value_bytes;
        if (record.kind <= HP_COUNTER_PORT)
            return read_values(&record, (const uint64_t *)(view->base + values_at), reading)
                       ? 1
                       : refuse(view->name, "a record is damaged", err);
    }
    return 0;
}
