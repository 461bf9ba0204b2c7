#include "runtime/housekeeper/worker.h"

#include "base/fail.h"
#include "base/units.h"
#include "os/output.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>

static void free_worker(struct worker *worker)
{
    if (worker->task.release)
        worker->task.release(worker->task.context);
    if (worker->stream)
        fclose(worker->stream);
    hp_priv_output_close(worker->output, NULL, NULL);
    pthread_cond_destroy(&worker->changed);
    pthread_mutex_destroy(&worker->lock);
    free(worker->text);
    free(worker);
}

int hp_priv_worker_create(struct worker **worker, const struct hp_task *task, struct hp_error *err)
{
    struct worker *self = calloc(1, sizeof *self);
    if (!self)
        return hp_priv_system(err, ENOMEM, "cannot add the task %s", task->name);
    snprintf(self->name, sizeof self->name, "%s", task->name);
    pthread_mutex_init(&self->lock, NULL);
    pthread_cond_init(&self->changed, NULL);
    int error = task->print ? hp_priv_output_adopt(&self->output, task->fd, task->header) : 0;
    if (task->print && !error && !(self->stream = open_memstream(&self->text, &self->text_bytes)))
        error = ENOMEM;
    if (error) {
        int rc = hp_priv_system(err, error, "the task %s cannot write to descriptor %d", task->name,
                                task->fd);
        free_worker(self);
        return rc;
    }
    self->task = *task;
    self->task.name = self->name;
    *worker = self;
    return 0;
}

/* False once the housekeeper has gone, and with it the right to call the task. */
static bool set_writing(struct worker *worker, bool writing)
{
    pthread_mutex_lock(&worker->lock);
    worker->writing = writing;
    bool wanted = !worker->abandoned;
    pthread_mutex_unlock(&worker->lock);
    return wanted;
}

static int write_text(struct worker *worker, bool last, struct hp_error *err)
{
    set_writing(worker, true);
    int error = hp_priv_output_write(worker->output, worker->text, worker->text_bytes,
                                     &worker->written_bytes);
    if (!set_writing(worker, false))
        return -ECANCELED;
    size_t lost = 0;
    for (size_t at = worker->written_bytes; last && at < worker->text_bytes; at++)
        lost += worker->text[at] == '\n';
    if (lost)
        return hp_priv_system(err, error, "%zu lines could not be written", lost);
    return error ? hp_priv_system(err, error, "cannot write") : 0;
}

/* The last run prints behind what is waiting, so that all that is lost is counted. */
static int print(struct worker *worker, bool last, struct hp_error *err)
{
    int rc = worker->written_bytes < worker->text_bytes ? write_text(worker, false, err) : 0;
    bool is_out = worker->written_bytes == worker->text_bytes;
    if (rc == -ECANCELED || (!is_out && !last))
        return rc;
    if (is_out) {
        rewind(worker->stream);
        worker->written_bytes = 0;
    }
    rc = worker->task.print(worker->task.context, worker->stream, err);
    if ((fflush(worker->stream) || ferror(worker->stream)) && !rc)
        rc = hp_priv_system(err, ENOMEM, "cannot keep the text");
    int written = write_text(worker, last, rc ? NULL : err);
    return rc ? rc : written;
}

/* Needs the lock. */
static void end_run(struct worker *worker, bool last, int rc, const struct hp_error *err)
{
    worker->code = rc;
    if (rc) {
        worker->failure = *err;
        worker->failure.code = rc;
        worker->failure_is_new = true;
    }
    worker->last_done = last;
    worker->busy = worker->last_wanted && !last;
    pthread_cond_broadcast(&worker->changed);
}

/* Needs the lock, and lets go of it meanwhile. */
static void run(struct worker *worker)
{
    const struct hp_task *task = &worker->task;
    struct hp_error err = {0};
    bool last = worker->last_wanted;
    pthread_mutex_unlock(&worker->lock);
    int rc = task->print            ? print(worker, last, &err)
             : last && task->finish ? task->finish(task->context, &err)
                                    : task->run(task->context, &err);
    rc = rc > 0 ? -rc : rc;
    if (rc && !err.what[0])
        hp_priv_error_from_errno(&err, -rc, "it returned %d", rc);
    pthread_mutex_lock(&worker->lock);
    end_run(worker, last, rc, &err);
}

static void *work(void *argument)
{
    struct worker *worker = argument;
    char name[16];
    snprintf(name, sizeof name, "hp-%.12s", worker->name);
    pthread_setname_np(pthread_self(), name);

    pthread_mutex_lock(&worker->lock);
    while (!worker->last_done && !worker->abandoned) {
        if (worker->busy)
            run(worker);
        else
            pthread_cond_wait(&worker->changed, &worker->lock);
    }
    bool abandoned = worker->abandoned;
    pthread_mutex_unlock(&worker->lock);
    if (abandoned)
        free_worker(worker);
    return NULL;
}

/* With SIGPIPE and SIGXFSZ blocked, a write fails and is reported, where it would end the process.
 * The signals of a fault cannot be put off, and must reach the program's handlers.
 */
static int start_thread(struct worker *worker)
{
    static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS};
    sigset_t blocked, before;
    sigfillset(&blocked);
    for (size_t i = 0; i < sizeof faults / sizeof *faults; i++)
        sigdelset(&blocked, faults[i]);
    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    int error = pthread_create(&worker->thread, NULL, work, worker);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    worker->has_thread = !error;
    return error;
}

void hp_priv_worker_start(struct worker *worker, uint64_t now_ns, bool last)
{
    int error = worker->has_thread || worker->task.never_blocks ? 0 : start_thread(worker);
    pthread_mutex_lock(&worker->lock);
    worker->last_wanted = last;
    if (!worker->busy)
        worker->busy_since_ns = now_ns;
    worker->busy = true;
    if (error) {
        struct hp_error err;
        end_run(worker, last, hp_priv_system(&err, error, "cannot start its thread"), &err);
    } else if (worker->task.never_blocks) {
        run(worker);
    }
    pthread_mutex_unlock(&worker->lock);
    pthread_cond_broadcast(&worker->changed);
}

bool hp_priv_worker_await(struct worker *worker, uint64_t deadline_ns)
{
    struct timespec deadline = {(time_t)(deadline_ns / NS_PER_S), (long)(deadline_ns % NS_PER_S)};
    pthread_mutex_lock(&worker->lock);
    while (!worker->last_done &&
           !pthread_cond_clockwait(&worker->changed, &worker->lock, CLOCK_MONOTONIC, &deadline)) {
    }
    bool done = worker->last_done;
    pthread_mutex_unlock(&worker->lock);
    return done;
}

bool hp_priv_worker_destroy(struct worker *worker)
{
    pthread_t thread = worker->thread;
    pthread_mutex_lock(&worker->lock);
    bool stuck = worker->abandoned = !worker->last_done;
    bool in_task = stuck && !worker->writing;
    pthread_mutex_unlock(&worker->lock);
    if (stuck) {
        pthread_detach(thread);
        return in_task;
    }
    if (worker->has_thread)
        pthread_join(thread, NULL);
    free_worker(worker);
    return false;
}
