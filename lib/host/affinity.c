#include <hotpath/affinity.h>

#include "base/fail.h"
#include "os/cpus.h"
#include "os/os.h"

#include <sched.h>
#include <semaphore.h>
#include <string.h>
#include <sys/resource.h>

_Static_assert(HP_MAX_CPUS == HP_PRIV_MASK_BITS, "a set is passed to the kernel as it is");

#define MAX_NAME_BYTES 15

static int refuse_cpu(int cpu, struct hp_error *err)
{
    char list[128] = "";
    struct hp_cpuset set;
    if (!hp_priv_read_text(list, sizeof list, "/sys/devices/system/cpu/online") &&
        !hp_cpuset_parse(&set, list, NULL) && !hp_cpuset_has(&set, cpu))
        return hp_priv_fail(err, -EINVAL, HP_CAUSE_CPU, "choose an online CPU",
                            "cannot pin to CPU %d: the online CPUs are %s", cpu, list);

    if (!hp_priv_affinity_allowed(set.words, sizeof set.words))
        hp_cpuset_format(&set, list, sizeof list);
    return hp_priv_fail(err, -EINVAL, HP_CAUSE_CPU,
                        "choose one of those, or widen the cpuset of the cgroup or container",
                        "cannot pin to CPU %d: this process's cpuset allows only %s", cpu, list);
}

/* The kernel accepts a mask if any one CPU in it is usable, so the result is read back. */
static int first_missing(const struct hp_cpuset *wanted)
{
    struct hp_cpuset got = {{0}};
    hp_priv_affinity_get(got.words, sizeof got.words);
    HP_CPUSET_FOR_EACH(cpu, wanted) {
        if (!hp_cpuset_has(&got, cpu))
            return cpu;
    }
    return -1;
}

int hp_thread_confine(const struct hp_cpuset *cpus, struct hp_error *err)
{
    if (!hp_cpuset_count(cpus))
        return hp_priv_invalid(err, "cannot confine a thread to an empty set of CPUs");

    struct hp_cpuset before;
    int rc = hp_priv_affinity_get(before.words, sizeof before.words);
    if (!rc)
        rc = hp_priv_affinity_set(cpus->words, sizeof cpus->words);
    if (rc == -EINVAL)
        return refuse_cpu(hp_cpuset_next(cpus, -1), err);
    if (rc)
        return hp_priv_system(err, -rc, "cannot set the thread's affinity");

    int missing = first_missing(cpus);
    if (missing < 0)
        return 0;
    hp_priv_affinity_set(before.words, sizeof before.words);
    return refuse_cpu(missing, err);
}

int hp_thread_pin(int cpu, struct hp_error *err)
{
    struct hp_cpuset one = {{0}};
    if (!hp_cpuset_add(&one, cpu))
        return refuse_cpu(cpu, err);
    int rc = hp_thread_confine(&one, err);
    return rc ? rc : hp_thread_verify(cpu, err);
}

int hp_thread_verify(int cpu, struct hp_error *err)
{
    struct hp_cpuset mask;
    int rc = hp_priv_affinity_get(mask.words, sizeof mask.words);
    if (rc)
        return hp_priv_system(err, -rc, "cannot read the thread's affinity");

    int current = sched_getcpu();
    if (current == cpu && hp_cpuset_count(&mask) == 1)
        return 0;
    char list[128];
    hp_cpuset_format(&mask, list, sizeof list);
    return hp_priv_fail(err, -EXDEV, HP_CAUSE_CPU, "find what changes the affinity or the cpuset",
                        "the thread is not pinned to CPU %d: it is on %d and may run on %s", cpu,
                        current, list);
}

/* Lives on the starter's stack until the new thread posts `decided`. */
struct launch {
    int cpu;
    const char *name;
    void *(*run)(void *);
    void *argument;
    struct hp_error *err;
    int rc;
    sem_t decided;
};

static void *pin_then_run(void *argument)
{
    struct launch *launch = argument;
    void *(*run)(void *) = launch->run;
    void *run_argument = launch->argument;
    int rc = launch->rc = hp_thread_pin(launch->cpu, launch->err);
    if (!rc && launch->name)
        pthread_setname_np(pthread_self(), launch->name);
    sem_post(&launch->decided);
    return rc ? NULL : run(run_argument);
}

static int create_thread(pthread_t *thread, struct launch *launch, size_t stack_bytes)
{
    pthread_attr_t attributes;
    int rc = pthread_attr_init(&attributes);
    if (rc)
        return rc;
    if (stack_bytes)
        rc = pthread_attr_setstacksize(&attributes, stack_bytes);
    if (!rc)
        rc = pthread_create(thread, &attributes, pin_then_run, launch);
    pthread_attr_destroy(&attributes);
    return rc;
}

int hp_thread_start(pthread_t *thread, int cpu, void *(*run)(void *), void *argument,
                    const struct hp_thread_opts *opts, struct hp_error *err)
{
    const struct hp_thread_opts chosen = opts ? *opts : (struct hp_thread_opts){0};
    if (!run)
        return hp_priv_invalid(err, "the thread's function is NULL");
    if (chosen.name && strlen(chosen.name) > MAX_NAME_BYTES)
        return hp_priv_invalid(err, "the thread name \"%s\" is longer than %d bytes", chosen.name,
                               MAX_NAME_BYTES);

    struct launch launch = {
        .cpu = cpu, .name = chosen.name, .run = run, .argument = argument, .err = err};
    sem_init(&launch.decided, 0, 0);
    int rc = create_thread(thread, &launch, chosen.stack_bytes);
    while (!rc && sem_wait(&launch.decided) && errno == EINTR) {
    }
    sem_destroy(&launch.decided);
    if (rc)
        return hp_priv_system(err, rc, "cannot start a thread for CPU %d", cpu);
    if (launch.rc)
        pthread_join(*thread, NULL);
    return launch.rc;
}

int hp_thread_read_usage(struct hp_thread_usage *usage, struct hp_error *err)
{
    struct rusage now;
    if (getrusage(RUSAGE_THREAD, &now))
        return hp_priv_system(err, errno, "cannot read the thread's usage");
    *usage = (struct hp_thread_usage){
        .page_faults = (uint64_t)(now.ru_minflt + now.ru_majflt),
        .voluntary_switches = (uint64_t)now.ru_nvcsw,
        .involuntary_switches = (uint64_t)now.ru_nivcsw,
    };
    return 0;
}
