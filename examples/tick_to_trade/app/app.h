/* A trader with all that it needs around it: host, memory, hot thread, settings and reports. */
#ifndef DESK_H
#define DESK_H

#include "app/options.h"
#include "measure/stages.h"
#include "trader.h"

#include <hotpath/affinity.h>

enum phase {
    UNSTARTED,
    STARTING,
    RUNNING,
    DONE
};

struct desk {
    struct host host;
    struct hp_trace trace;
    struct hp_recorder recorder;
    struct hp_ring orders;
    struct hp_log log;
    struct hp_live live;
    HP_ALIGNED(HP_APART_BYTES) struct trader trader;
    struct session session;

    HP_ALIGNED(HP_APART_BYTES) bool stop;
    enum phase phase; /* the hot thread writes this and the next three */
    int hot_rc;
    struct hp_error hot_err;
    struct hp_thread_usage usage[2];

    HP_ALIGNED(HP_APART_BYTES) struct options options;
    void (*run)(struct trader *);
    pthread_t thread;
    struct hp_cpuset housekeeping;
    struct settings settings;
    uint64_t reloads, reloads_refused;
    struct stages stages;
    struct hp_log *second_log; /* of a layout with a second hot thread */
    FILE *decisions, *log_file;
    struct hp_arena hot_arena, book_arena;
};

/* Needs a zeroed desk. Moves the calling thread to the housekeeping CPUs. */
int desk_open(struct desk *desk, const struct options *options, struct hp_error *err);

/* Calls run on the hot CPU, and returns once it has begun. */
int desk_start(struct desk *desk, void (*run)(struct trader *), struct hp_error *err);

/* Also after a failure, whose rc it passes on. Stops the hot thread, reports, and frees all. */
int desk_close(struct desk *desk, int rc, struct hp_error *err);

/* housekeeping.c: does all that is too slow for the hot threads, until every one has ended. */
void keep_house(struct desk *desks, size_t count);
void desk_drain(struct desk *desk);

/* results.c */
json_t *desk_results(struct desk *desk);

#endif
