/* One task of a housekeeper, and the thread that runs it. */
#ifndef HP_LIB_HOUSEKEEPER_WORKER_H
#define HP_LIB_HOUSEKEEPER_WORKER_H

#include <hotpath/housekeeper.h>

#include <pthread.h>

struct worker {
    struct hp_task task; /* with the worker's own name */
    char name[HP_TASK_NAME_BYTES];

    /* The polling thread's. */
    uint64_t due_ns;
    bool has_thread;
    pthread_t thread;
    enum hp_task_state reported_state;
    int reported_code;

    /* The running thread's. */
    struct hp_priv_output *output;
    FILE *stream;
    char *text;
    size_t text_bytes, written_bytes;

    pthread_mutex_t lock; /* of all below; never held while a task runs */
    pthread_cond_t changed;
    bool busy; /* a run has been asked for, and has not ended */
    bool last_wanted, last_done;
    bool writing; /* in a write to the fd, and so not in the task's function */
    bool abandoned;
    uint64_t busy_since_ns;
    int code;                /* of the latest run */
    struct hp_error failure; /* the latest */
    bool failure_is_new;     /* no poll has seen it */
};

int hp_priv_worker_create(struct worker **worker, const struct hp_task *task, struct hp_error *err);

/* Has the task run once, unless it is busy; a last run waits its turn. */
void hp_priv_worker_start(struct worker *worker, uint64_t now_ns, bool last);

/* Whether the last run has ended by deadline_ns, of CLOCK_MONOTONIC. */
bool hp_priv_worker_await(struct worker *worker, uint64_t deadline_ns);

/* Frees the worker, or leaves that to its thread if it is stuck. Returns whether the task's own
 * function may still be running.
 */
bool hp_priv_worker_destroy(struct worker *worker);

/* hp_housekeeper_add() for a task whose context is size_bytes that the housekeeper is to copy. */
int hp_priv_housekeeper_add_copy(struct hp_housekeeper *keeper, struct hp_task task,
                                 size_t size_bytes, struct hp_error *err);

#endif
