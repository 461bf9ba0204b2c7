/* The host's shared objects, as `hotpath ls` finds them. It only reads, and holds no end. */
#ifndef LS_OBJECTS_H
#define LS_OBJECTS_H

#include <hotpath/ring_common.h>

struct end {
    bool is_known; /* false for the readers of a broadcast, who leave no trace */
    enum hp_end_state state;
    int pid;          /* of its latest holder; 0 if that is not known here */
    char process[32]; /* the name of a live one; empty if that is not known */
};

/* A count that does not apply, or could not be read, is HP_COUNT_UNKNOWN. */
struct object {
    char *path, *name;
    const char *kind;
    char type[HP_RING_MAX_TYPE_BYTES + 1];
    uint64_t file_bytes, message_bytes, capacity, depth;
    struct end ends[2];
    char *journal; /* of a journal's buffer: where its writer opened the file; or NULL */
    bool journal_is_there;
    char *problem; /* why it could not be read; or NULL */
};

struct objects {
    struct object *items;
    size_t count;
    uint64_t unreadable; /* files and folders that may or may not be ours */
};

/* Adds the objects in a folder and below it, or the one in a file. Returns 0 or -errno. */
int objects_add_path(struct objects *objects, const char *path, struct hp_error *err);

/* Adds those in /dev/shm and on each hugetlbfs, and the published counters. */
int objects_add_host(struct objects *objects, struct hp_error *err);

void objects_free(struct objects *objects);

#endif
