/* A trader with all that it needs around it: host, memory, hot thread, settings and reports. */
#ifndef APP_H
#define APP_H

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

struct app {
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
    struct measured measured;
    struct stages stages;
    struct hp_log *second_log; /* of a layout with a second hot thread */
    FILE *decisions, *log_file;
    struct hp_arena hot_arena, book_arena;
};

/* Needs a zeroed app. Moves the calling thread to the housekeeping CPUs. */
int app_open(struct app *app, const struct options *options, struct hp_error *err);

/* Calls run on the hot CPU, and returns once it has begun. */
int app_start(struct app *app, void (*run)(struct trader *), struct hp_error *err);

/* Also after a failure, whose rc it passes on. Stops the hot thread, reports, and frees all. */
int app_close(struct app *app, int rc, struct hp_error *err);

/* housekeeping.c: does all that is too slow for the hot threads, until every one has ended. */
void housekeeping_run(struct app *apps, size_t count);
void housekeeping_drain(struct app *app);

#endif
