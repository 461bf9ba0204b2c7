/* Pinning threads to CPUs, and reading back what the kernel did to them.
 *
 * Threads: each call acts on the calling thread, except hp_thread_start().
 */
#ifndef HP_AFFINITY_H
#define HP_AFFINITY_H

#include <hotpath/cpuset.h>

#include <pthread.h>

HP_BEGIN_DECLS

/* Cold. Moves the calling thread to cpu for good, and verifies it. Threads that it starts later
 * inherit this. Returns 0, or leaves the affinity as it was and returns:
 *   -EINVAL  the CPU is absent, offline, or outside the process's cpuset; err says which
 */
HP_MUST_USE int hp_thread_pin(int cpu, struct hp_error *err);

/* Cold. Like hp_thread_pin() for several CPUs, all of which must be usable: for housekeeping. */
HP_MUST_USE int hp_thread_confine(const struct hp_cpuset *cpus, struct hp_error *err);

/* Cold. Returns 0 if the calling thread runs on cpu and may run nowhere else, or -EXDEV.
 * A cpuset change or another library can undo a pin, so check again after start-up.
 */
HP_MUST_USE int hp_thread_verify(int cpu, struct hp_error *err);

struct hp_thread_opts {
    const char *name;   /* for top and perf, up to 15 bytes */
    size_t stack_bytes; /* 0: the pthread default */
};

/* Cold. Starts a thread that calls run(argument) only once it is pinned to cpu and verified.
 * The caller's affinity is untouched. Join it with pthread_join(). opts and err may be NULL.
 * Returns 0, or an error of hp_thread_pin() or pthread_create() without having called run.
 */
HP_MUST_USE int hp_thread_start(pthread_t *thread, int cpu, void *(*run)(void *), void *argument,
                                const struct hp_thread_opts *opts, struct hp_error *err);

/* Totals since the thread began. Subtract two readings to prove a stretch of code clean. */
struct hp_thread_usage {
    uint64_t page_faults; /* minor and major */
    uint64_t voluntary_switches;
    uint64_t involuntary_switches;
};

/* Cold: one system call. */
HP_MUST_USE int hp_thread_read_usage(struct hp_thread_usage *usage, struct hp_error *err);

HP_END_DECLS

#endif
