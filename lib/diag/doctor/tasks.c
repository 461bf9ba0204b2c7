/* The threads that are on the hot CPUs now. */
#include "base/array.h"
#include "diag/doctor/scan.h"

#include <sched.h>
#include <stdio.h>

#define PF_KTHREAD 0x00200000
#define MAX_NAMED_TASKS 4

/* As proc(5) numbers them. */
enum {
    STATE = 3,
    FLAGS = 9,
    PROCESSOR = 39,
    POLICY = 41
};

static bool field_of(struct scan *scan, const char *after_name, int field, long *value)
{
    return scan_first_number(scan, word_at(after_name, field - STATE + 1), value);
}

static void keep(struct scan *scan, const struct task *task)
{
    struct task *tasks = array_grow(scan->tasks, scan->task_count, sizeof *task);
    scan->out_of_memory |= !tasks;
    if (!tasks)
        return;
    scan->tasks = tasks;
    scan->tasks[scan->task_count++] = *task;
}

/* Returns whether it is the kernel's. */
static bool read_task(struct scan *scan, const char *process, const char *thread)
{
    const char *text = scan_peek(scan, "/proc/%s/task/%s/stat", process, thread);
    if (!text)
        return false;
    const char *name = strchr(text, '(');
    const char *end = strrchr(text, ')');
    long flags, cpu, policy;
    if (!name || !end || end < name || !field_of(scan, end, FLAGS, &flags) ||
        !field_of(scan, end, PROCESSOR, &cpu) || !field_of(scan, end, POLICY, &policy) ||
        cpu >= HP_MAX_CPUS)
        return scan_garbled(scan);

    struct task task = {.id = strtol(thread, NULL, 10),
                        .process = strtol(process, NULL, 10),
                        .cpu = (int)cpu,
                        .realtime = policy == SCHED_FIFO || policy == SCHED_RR};
    snprintf(task.name, sizeof task.name, "%.*s", (int)(end - name - 1), name + 1);
    if (!(flags & PF_KTHREAD) && strncmp(end, ") Z", 3) != 0)
        keep(scan, &task);
    return flags & PF_KTHREAD;
}

/* A PID namespace and hidepid= each hide kthreadd, which is process 2, along with the rest. */
void hp_priv_read_tasks(struct scan *scan)
{
    bool sees_kernel = false;
    bool sees_each = true;
    for (const char *const *process = scan_folder(scan, "/proc", ""); *process; process++) {
        if (**process > '9')
            continue;
        const struct allocation *mark = scan->allocations;
        scan->verdict.gap = NULL;
        const char *folder = scan_text(scan, "/proc/%s/task", *process);
        for (const char *const *thread = scan_folder(scan, folder, ""); *thread; thread++)
            sees_kernel |= read_task(scan, *process, *thread) && is(*process, "2");
        sees_each &= !scan->verdict.gap;
        scan_release(scan, mark);
    }
    scan->verdict.gap = NULL;
    scan->sees_all_tasks = sees_kernel && sees_each;
}

/* One thread on a hot CPU is taken for the hot thread, and the caller's threads are ignored. */
static void other_tasks(struct scan *scan)
{
    long self = 0;
    const char *status = scan_read(scan, "/proc/self/status");
    if (!scan_number(scan, scan_field(scan, status, "Tgid"), &self))
        return;
    struct hp_cpuset used = {{0}};
    struct hp_cpuset shared = {{0}};
    for (size_t i = 0; i < scan->task_count; i++) {
        const struct task *task = &scan->tasks[i];
        if (task->process != self && hp_cpuset_has(&scan->hot, task->cpu))
            hp_cpuset_add(hp_cpuset_has(&used, task->cpu) ? &shared : &used, task->cpu);
    }
    if (!any(shared)) {
        if (scan->sees_all_tasks)
            scan_found(scan, "at most one thread on each hot CPU");
        else
            scan_gap(scan, "some processes cannot be seen");
        return;
    }

    size_t count = 0;
    const char *names = "";
    for (size_t i = 0; i < scan->task_count; i++) {
        const struct task *task = &scan->tasks[i];
        if (task->process != self && hp_cpuset_has(&shared, task->cpu) && count++ < MAX_NAMED_TASKS)
            names = scan_text(scan, "%s %s (%ld)", names, task->name, task->id);
    }
    scan_found(scan, "%zu threads last ran on %s:%s%s", count, scan_list(scan, shared), names,
               count > MAX_NAMED_TASKS ? " ..." : "");
    scan_warn(scan, "isolate the hot CPUs, or move the others with `taskset -pc %s ID`",
              housekeeping_list(scan));
}

static void rt_throttle(struct scan *scan)
{
    long runtime_us;
    if (!scan_number(scan, scan_read(scan, "/proc/sys/kernel/sched_rt_runtime_us"), &runtime_us))
        return;
    scan_found(scan, "sched_rt_runtime_us is %ld", runtime_us);
    if (runtime_us == -1)
        return;
    for (size_t i = 0; i < scan->task_count; i++) {
        const struct task *task = &scan->tasks[i];
        if (task->realtime && hp_cpuset_has(&scan->hot, task->cpu)) {
            scan_found(scan, "%s is real-time on CPU %d", task->name, task->cpu);
            scan_warn(scan, "chrt --other -p 0 %ld # or: sysctl kernel.sched_rt_runtime_us=-1",
                      task->id);
            return;
        }
    }
    scan_found(scan, "no real-time thread seen on a hot CPU");
    scan_ungraded(scan);
}

const struct probe hp_priv_probes_tasks[] = {
    {"other_tasks", other_tasks, ON_CPUS, "A second thread on a CPU takes whole time slices.",
     "run as root, outside any container"},
    {"rt_throttle", rt_throttle, ON_CPUS,
     "A real-time spinner is stopped for 50 ms each second, or else starves the kernel's workers. "
     "An isolated CPU needs no priority.",
     NULL},
    {0},
};
