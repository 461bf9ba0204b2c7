/* The periodic work of a program: draining logs, traces and journals, and tasks of your own.
 *
 * Add the tasks, and either start it or poll it from a thread that is not hot. A write to a full
 * pipe or a hung disk cannot be interrupted, so each task that may block runs on a thread of its
 * own, and the poll only wakes it. One that fails or blocks is reported, and holds up no other
 * task, no poll and no stop. The poll starts these threads: they get its thread's CPUs and
 * priority, and take no signals.
 *
 * Threads: all calls are cold. One thread at a time polls, starts or destroys, and any may add,
 * remove or flush meanwhile. Tasks run at the same time as each other and the poll; no task
 * overlaps itself. A task is the one reader of what it drains. Lifetime: what a task uses must last
 * until it is removed, or until hp_housekeeper_destroy(). No forked child may poll.
 */
#ifndef HP_HOUSEKEEPER_H
#define HP_HOUSEKEEPER_H

#include <hotpath/cpuset.h>

#include <stdio.h>

HP_BEGIN_DECLS

#define HP_HOUSEKEEPER_MAX_TASKS 256
#define HP_TASK_NAME_BYTES 64 /* with the terminating 0; a longer name is cut */

struct hp_housekeeper_opts {
    uint64_t period_ns;   /* of a task that names none; 0 means 10 ms */
    uint64_t patience_ns; /* a run that takes longer counts as blocked; 0 means 2 s */
};

struct hp_priv_housekeeper;

/* Read abandoned; the rest is private. */
struct hp_housekeeper {
    size_t abandoned; /* see hp_housekeeper_destroy() */
    struct hp_priv_housekeeper *self;
};

/* Starts no thread yet. opts and err may be NULL. Returns 0, -ELIBBAD or -ENOMEM. */
HP_MUST_USE int hp_housekeeper_create(struct hp_housekeeper *keeper,
                                      const struct hp_housekeeper_opts *opts, struct hp_error *err);

/* Set run or print. Each returns 0, or -errno having filled err. It is called again either way. */
struct hp_task {
    const char *name; /* for reports; it is copied */
    void *context;
    uint64_t period_ns; /* runs that were missed are not made up for */

    int (*run)(void *context, struct hp_error *err);
    int (*finish)(void *context, struct hp_error *err); /* the last run, if that is to differ */
    bool never_blocks; /* then the poll calls run itself, and the task needs no thread */

    /* Prints lines to memory, and must not block. The housekeeper appends them whole to its
     * duplicate of fd, and calls print again only when all is out, and at the end. So a stuck fd
     * holds on to nothing of yours.
     */
    int (*print)(void *context, FILE *out, struct hp_error *err);
    int fd;

    void (*release)(void *context); /* optional: called once the task has ended for good */
    const char *header; /* optional, for print: lines that begin each empty file; it is copied */
};

/* Adds a task, which first runs at the next poll. Returns 0, -EINVAL, -EBADF, -ENOMEM, or -ENOSPC
 * past HP_HOUSEKEEPER_MAX_TASKS. So do the calls for the library's own objects, below.
 */
HP_MUST_USE int hp_housekeeper_add(struct hp_housekeeper *keeper, const struct hp_task *task,
                                   struct hp_error *err);

enum hp_task_state {
    HP_TASK_WORKING, /* again */
    HP_TASK_FAILING,
    HP_TASK_BLOCKED,
};

struct hp_task_report {
    char name[HP_TASK_NAME_BYTES];
    enum hp_task_state state;
    struct hp_error error; /* for every state, `what` is a sentence that names the task */
};

/* Starts the tasks as they come due for wait_ns, and sleeps in between; with 0 it looks once.
 * Returns true at once, with a report, if a task has changed state or fails in a new way.
 */
HP_MUST_USE bool hp_housekeeper_poll(struct hp_housekeeper *keeper, uint64_t wait_ns,
                                     struct hp_task_report *report);

/* Has a thread of the housekeeper's own do the polling from now on, on cpus. With NULL it takes the
 * housekeeping CPUs of hp_placement_complete(), and keeps off the caller's core if the caller is
 * pinned. It logs each report to report_fd, unless that is -1. If the program calls exit() without
 * destroying it, the outputs are written first; that excludes the locals of a main() that has
 * returned. Only the program or plugin that created the housekeeper may call it. Returns 0, -EBUSY
 * if it has been started already, -ENOSPC if no core is left, or an error of hp_thread_confine() or
 * hp_housekeeper_add().
 */
HP_MUST_USE int hp_housekeeper_start(struct hp_housekeeper *keeper, const struct hp_cpuset *cpus,
                                     int report_fd, struct hp_error *err);

/* Returns once all that was handed over before the call has been written. It runs each task once
 * more, in the order of hp_housekeeper_destroy(), but for those that never block. After it has
 * returned 0, no log refers any more to a plugin that has stopped logging. Otherwise it returns the
 * error of a task that failed in this run, -ETIMEDOUT if a run took longer than patience_ns, or
 * -EDEADLK if the caller is one of the tasks.
 */
HP_MUST_USE int hp_housekeeper_flush(struct hp_housekeeper *keeper, struct hp_error *err);

/* Runs tasks a last time and releases them, as hp_housekeeper_destroy() does. The first call takes
 * each task whose context is object, or that was added for that object of the library: for merged
 * logs, the first log. A plugin must remove every task that it added before it is unloaded.
 * Each returns as hp_housekeeper_destroy() does, -EDEADLK as above, or -ENOENT.
 */
HP_MUST_USE int hp_housekeeper_remove(struct hp_housekeeper *keeper, const void *object,
                                      struct hp_error *err);
HP_MUST_USE int hp_housekeeper_remove_named(struct hp_housekeeper *keeper, const char *name,
                                            struct hp_error *err);

/* Until this housekeeper is destroyed, a fatal signal first writes out the logs, traces and other
 * outputs of every housekeeper in the process. That takes patience_ns at most. Then any handler
 * that was there before is called, or else the process dies of the signal as it would have.
 *
 * It catches SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT and SIGTRAP. Where they would end the
 * process, it also catches SIGTERM, SIGINT, SIGQUIT, SIGHUP, SIGUSR1, SIGUSR2, SIGPIPE, SIGALRM,
 * SIGXCPU and SIGXFSZ. An overflow of a thread's stack is caught only on the housekeeper's threads,
 * and on those that have made this call or have a sigaltstack() of their own. Only the program or
 * plugin that created the housekeeper may call it. Returns 0, -errno, or -EBUSY if another
 * housekeeper catches crashes.
 */
HP_MUST_USE int hp_housekeeper_catch_crashes(struct hp_housekeeper *keeper, struct hp_error *err);

/* For a signal handler that has replaced ours: writes out the same, and returns. It does nothing
 * unless a housekeeper catches crashes.
 */
void hp_housekeeper_write_last_words(void);

/* Once the hot threads have stopped. Runs each task a last time: first those with run, then those
 * with print, and the logs last. Each run may take patience_ns. Returns 0, -ETIMEDOUT if one takes
 * longer, or the error of one that failed, in its last run or unreported before. Harmless if all
 * zero.
 *
 * Afterwards, keeper->abandoned counts the tasks that are stuck in their own function. If there are
 * any, free nothing that they use, and end with _exit(). Stuck output of print, as of logs and
 * histogram logs, never counts.
 */
HP_MUST_USE int hp_housekeeper_destroy(struct hp_housekeeper *keeper, struct hp_error *err);

/* For the C++ destructor, which cannot report an abandoned task and so must wait for it. */
void hp_priv_housekeeper_join(struct hp_housekeeper *keeper);

struct hp_clock;
struct hp_counter;
struct hp_hist;
struct hp_journal;
struct hp_log;
struct hp_msgring;
struct hp_port;
struct hp_recorder;
struct hp_ring;
struct hp_trace;

/* Recalibrates it ten times a second. */
HP_MUST_USE int hp_housekeeper_add_clock(struct hp_housekeeper *keeper, struct hp_clock *clock,
                                         struct hp_error *err);

/* Writes count logs to fd, merged in order of time. The array is copied. */
HP_MUST_USE int hp_housekeeper_add_logs(struct hp_housekeeper *keeper, struct hp_log *const *logs,
                                        size_t count, int fd, struct hp_error *err);

/* Drains a trace into the file of hp_trace_save(). */
HP_MUST_USE int hp_housekeeper_add_trace(struct hp_housekeeper *keeper, struct hp_trace *trace,
                                         struct hp_error *err);

/* Drains it, and syncs what is new every sync_period_ns and at the end; 0 means at every drain.
 * The journal may be closed, and opened again in the same handle; the task rests in between.
 */
HP_MUST_USE int hp_housekeeper_add_journal(struct hp_housekeeper *keeper,
                                           struct hp_journal *journal, uint64_t sync_period_ns,
                                           struct hp_error *err);

/* Keep a counter of kind HP_COUNTER_RING up to date, with the states of the ring's ends. Other
 * kinds need no housekeeping. */
HP_MUST_USE int hp_housekeeper_add_ring(struct hp_housekeeper *keeper, const struct hp_ring *ring,
                                        struct hp_counter *counter, struct hp_error *err);
HP_MUST_USE int hp_housekeeper_add_msgring(struct hp_housekeeper *keeper,
                                           const struct hp_msgring *ring,
                                           struct hp_counter *counter, struct hp_error *err);

/* Link hotpath::diag. Drains a recorder that is open. */
HP_MUST_USE int hp_housekeeper_add_recorder(struct hp_housekeeper *keeper,
                                            struct hp_recorder *recorder, struct hp_error *err);

/* Link hotpath::diag. Writes a histogram log to fd: what hist has gained in each interval_ns, or in
 * each second for 0.
 */
HP_MUST_USE int hp_housekeeper_add_hlog(struct hp_housekeeper *keeper, const struct hp_hist *hist,
                                        uint64_t interval_ns, int fd, struct hp_error *err);

/* Link hotpath::pcap. Drains a port of hp_pcap_tap(). */
HP_MUST_USE int hp_housekeeper_add_tap(struct hp_housekeeper *keeper, struct hp_port *tap,
                                       struct hp_error *err);

HP_END_DECLS

#endif
