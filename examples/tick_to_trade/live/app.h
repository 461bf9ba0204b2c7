/* A trader with all that it needs around it: host, memory, hot thread, settings and reports. */
#ifndef APP_H
#define APP_H

#include "live/options.h"
#include "live/trader.h"
#include "measure/probe.h"

#include <hotpath/affinity.h>

#include <limits.h>
#include <net/if.h>

enum phase {
    UNSTARTED,
    STARTING,
    RUNNING,
    DONE
};

struct app {
    struct host host;
    struct host order_host; /* has a port only where the orders have one of their own */
    struct hp_trace trace;
    struct hp_recorder recorder;
    struct hp_ring decisions;
    struct hp_log log;
    struct hp_log order_log;           /* for a layout whose orders have a thread of their own */
    struct hp_recorder order_recorder; /* likewise */
    struct hp_live live;
    struct audit audit;
    struct inputs inputs;
    struct probe_port probe_port;
    HP_ALIGNED(HP_APART_BYTES) struct trader trader;

    HP_ALIGNED(HP_APART_BYTES) bool stop;
    bool link_is_down;
    unsigned resumes; /* passed on by the housekeeper, once it has looked at their causes */
    enum phase phase; /* the hot thread writes this and the next three */
    int hot_rc;
    struct hp_error hot_err;
    struct hp_thread_usage usage[2];

    HP_ALIGNED(HP_APART_BYTES) struct options options;
    const struct strategy *strategy;
    void (*run)(struct trader *);
    pthread_t thread;
    struct hp_arena hot_arena, book_arena;
    struct hp_endpoint gateway_address;
    char order_iface[IF_NAMESIZE], order_record[PATH_MAX];

    /* Housekeeping's. */
    struct hp_cpuset housekeeping;
    struct hp_housekeeper keeper;
    struct hp_log cold_log;
    pthread_mutex_t cold_log_lock;
    int log_fd, decisions_fd, series_fd; /* -1 for none */
    uint64_t losses_said[4];             /* of decisions, stamps, packets to record and inputs */
    int64_t series_written[2];           /* the latest row, if has_series */
    bool has_series;
    unsigned signalled_reloads;
    bool has_kill_file;
    int port_warnings[2];
    struct settings settings;
    bool has_published; /* them, so that live owns their sections */
    struct venue_settings venue_settings;
    uint64_t reloads, reloads_refused;
    struct measured measured;
    struct stages stages;
};

/* Needs a zeroed app. Moves the calling thread to the housekeeping CPUs. */
int app_open(struct app *app, const struct options *options, struct hp_error *err);

/* build.c: makes the trader, once app has its options, strategy, settings, clock and ports. */
int app_build_trader(struct app *app, struct hp_error *err);

/* Starts to record the calling thread, as the options say. */
int app_record(struct app *app, struct hp_recorder *recorder, struct hp_arena *arena,
               const char *path, struct hp_error *err);

/* Calls run on the hot CPU, and returns once it has begun. */
int app_start(struct app *app, void (*run)(struct trader *), struct hp_error *err);

/* Does the housekeeping until every hot thread has ended. */
void app_wait(struct app *apps, size_t count);

/* Also after a failure, whose rc it passes on. Stops the hot thread, reports, and frees all. */
int app_close(struct app *app, int rc, struct hp_error *err);

/* ports.c: the feed's port, and the order port if that is another. */
int app_open_ports(struct app *app, struct hp_error *err);

/* housekeeping.c: gives the housekeeper all that is too slow for the hot thread. */
int app_add_tasks(struct app *app, struct hp_error *err);
void app_check_kill_file(struct app *app);
void app_lock_sections(struct app *app, struct sections sections);
void app_say(struct app *app, const char *what, const char *more);

#endif
