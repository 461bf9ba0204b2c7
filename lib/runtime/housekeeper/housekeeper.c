/* When tasks run, and what is reported of them. */
#include "base/bits.h"
#include "base/fail.h"
#include "base/units.h"
#include "os/os.h"
#include "runtime/housekeeper/worker.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define DEFAULT_PERIOD_NS (10 * NS_PER_MS)
#define DEFAULT_PATIENCE_NS (2 * NS_PER_S)

struct hp_priv_housekeeper {
    struct hp_housekeeper_opts opts;
    int owner_pid;
    uint64_t created_ns;
    size_t count;
    size_t reported; /* the search for news goes on after this task, so that none hides another */
    struct worker *workers[HP_HOUSEKEEPER_MAX_TASKS];
};

static uint64_t later(uint64_t time_ns, uint64_t span_ns)
{
    return time_ns + min_u64(span_ns, UINT64_MAX - time_ns);
}

int hp_housekeeper_create(struct hp_housekeeper *keeper, const struct hp_housekeeper_opts *opts,
                          struct hp_error *err)
{
    struct hp_priv_housekeeper *self = calloc(1, sizeof *self);
    *keeper = (struct hp_housekeeper){.self = self};
    if (!self)
        return hp_priv_system(err, ENOMEM, "cannot create a housekeeper");
    self->opts.period_ns = opts && opts->period_ns ? opts->period_ns : DEFAULT_PERIOD_NS;
    self->opts.patience_ns = opts && opts->patience_ns ? opts->patience_ns : DEFAULT_PATIENCE_NS;
    self->owner_pid = getpid();
    self->created_ns = monotonic_ns();
    return 0;
}

int hp_housekeeper_add(struct hp_housekeeper *keeper, const struct hp_task *task,
                       struct hp_error *err)
{
    struct hp_priv_housekeeper *self = keeper->self;
    if (!self)
        return hp_priv_invalid(err, "the housekeeper has not been created");
    if (!task->name || !task->run == !task->print)
        return hp_priv_invalid(err, "a task needs a name, and either run or print");
    if (task->print && (task->never_blocks || task->finish))
        return hp_priv_invalid(err, "the task %s prints, so never_blocks and finish do not apply",
                               task->name);
    if (self->count == HP_HOUSEKEEPER_MAX_TASKS)
        return hp_priv_fail(err, -ENOSPC, HP_CAUSE_NO_SPACE, NULL,
                            "cannot add the task %s: a housekeeper has at most %d", task->name,
                            HP_HOUSEKEEPER_MAX_TASKS);

    struct hp_task chosen = *task;
    chosen.period_ns = task->period_ns ? task->period_ns : self->opts.period_ns;
    int rc = hp_priv_worker_create(&self->workers[self->count], &chosen, err);
    self->count += !rc;
    return rc;
}

int hp_priv_housekeeper_add_copy(struct hp_housekeeper *keeper, struct hp_task task,
                                 size_t size_bytes, struct hp_error *err)
{
    void *copy = malloc(size_bytes);
    if (!copy)
        return hp_priv_system(err, ENOMEM, "cannot add the task %s", task.name);
    task.context = memcpy(copy, task.context, size_bytes);
    task.release = free;
    int rc = hp_housekeeper_add(keeper, &task, err);
    if (rc)
        free(copy);
    return rc;
}

/* Returns when to look again. Periods count from one instant, so tasks share their wake-ups. */
static uint64_t start_due(struct hp_priv_housekeeper *self, uint64_t now_ns)
{
    uint64_t next_ns = later(now_ns, self->opts.period_ns);
    for (size_t i = 0; i < self->count; i++) {
        struct worker *worker = self->workers[i];
        uint64_t period_ns = worker->task.period_ns;
        if (now_ns >= worker->due_ns) {
            worker->due_ns = later(now_ns, period_ns - (now_ns - self->created_ns) % period_ns);
            hp_priv_worker_start(worker, now_ns, false);
        }
        next_ns = min_u64(next_ns, worker->due_ns);
    }
    return next_ns;
}

/* These two need the worker's lock. */
static int describe_failure(const struct worker *worker, struct hp_error *err)
{
    const struct hp_error *failure = &worker->failure;
    return hp_priv_fail(err, failure->code, failure->cause, failure->fix, "the task %s failed: %s",
                        worker->name, failure->what);
}

static int describe_block(const struct worker *worker, uint64_t now_ns, struct hp_error *err)
{
    return hp_priv_fail(err, -ETIMEDOUT, HP_CAUSE_BUSY,
                        "look for a pipe that nobody reads, or a disk that hangs",
                        "the task %s has been blocked for %llu ms", worker->name,
                        (unsigned long long)((now_ns - worker->busy_since_ns) / NS_PER_MS));
}

static bool has_news(struct worker *worker, uint64_t now_ns, uint64_t patience_ns,
                     struct hp_task_report *report)
{
    pthread_mutex_lock(&worker->lock);
    bool blocked = worker->busy && now_ns - worker->busy_since_ns > patience_ns;
    bool failing = !blocked && (worker->code || worker->failure_is_new);
    enum hp_task_state state = blocked   ? HP_TASK_BLOCKED
                               : failing ? HP_TASK_FAILING
                                         : HP_TASK_WORKING;
    int code = failing ? worker->failure.code : 0;
    bool news = state != worker->reported_state || code != worker->reported_code;
    if (news) {
        worker->reported_state = report->state = state;
        worker->reported_code = code;
        memcpy(report->name, worker->name, sizeof report->name);
        if (blocked)
            describe_block(worker, now_ns, &report->error);
        else if (failing)
            describe_failure(worker, &report->error);
        else
            hp_error_set(&report->error, 0, HP_CAUSE_NONE, NULL, "the task %s works again",
                         worker->name);
    }
    worker->failure_is_new &= blocked;
    pthread_mutex_unlock(&worker->lock);
    return news;
}

bool hp_housekeeper_poll(struct hp_housekeeper *keeper, uint64_t wait_ns,
                         struct hp_task_report *report)
{
    struct hp_priv_housekeeper *self = keeper->self;
    uint64_t now_ns = monotonic_ns();
    uint64_t end_ns = later(now_ns, wait_ns);
    while (self) {
        uint64_t next_ns = min_u64(start_due(self, now_ns), end_ns);
        for (size_t i = 0; i < self->count; i++) {
            self->reported = (self->reported + 1) % self->count;
            if (has_news(self->workers[self->reported], now_ns, self->opts.patience_ns, report))
                return true;
        }
        if (now_ns >= end_ns)
            break;
        now_ns = monotonic_ns();
        if (next_ns > now_ns)
            hp_priv_sleep_ns(next_ns - now_ns);
        now_ns = monotonic_ns();
    }
    return false;
}

static int verdict(struct worker *worker, struct hp_error *err)
{
    pthread_mutex_lock(&worker->lock);
    int rc = !worker->last_done       ? describe_block(worker, monotonic_ns(), err)
             : worker->failure_is_new ? describe_failure(worker, err)
                                      : 0;
    pthread_mutex_unlock(&worker->lock);
    return rc;
}

int hp_housekeeper_destroy(struct hp_housekeeper *keeper, struct hp_error *err)
{
    struct hp_priv_housekeeper *self = keeper->self;
    keeper->self = NULL;
    if (!self || self->owner_pid != getpid())
        return 0;

    /* The caller's own come first, since what they log must still get out. */
    for (int threaded = 0; threaded < 2; threaded++)
        for (size_t i = 0; i < self->count; i++)
            if (self->workers[i]->task.never_blocks != threaded)
                hp_priv_worker_start(self->workers[i], monotonic_ns(), true);

    uint64_t deadline_ns = later(monotonic_ns(), self->opts.patience_ns);
    bool blocked = false;
    int rc = 0;
    for (size_t i = 0; i < self->count; i++) {
        bool done = hp_priv_worker_await(self->workers[i], deadline_ns);
        if (!rc || (!done && !blocked))
            rc = verdict(self->workers[i], err);
        blocked |= !done;
        keeper->abandoned += hp_priv_worker_destroy(self->workers[i]);
    }
    free(self);
    return rc;
}
