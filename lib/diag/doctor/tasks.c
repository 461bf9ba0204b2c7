/* The threads that are on the hot CPUs now. */
#include "base/array.h"
#include "diag/doctor/exam.h"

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

static bool field_of(struct exam *exam, const char *after_name, int field, long *value)
{
    const char *at = after_name;
    for (int i = STATE; at && i <= field; i++)
        at = strchr(at + !!*at, ' ');
    return exam_first_number(exam, at, value);
}

static void keep(struct exam *exam, const struct task *task)
{
    struct task *tasks = array_grow(exam->tasks, exam->task_count, sizeof *task);
    exam->out_of_memory |= !tasks;
    if (!tasks)
        return;
    exam->tasks = tasks;
    exam->tasks[exam->task_count++] = *task;
}

/* Returns whether it is the kernel's. */
static bool read_task(struct exam *exam, const char *process, const char *thread)
{
    const char *text = exam_peek(exam, "/proc/%s/task/%s/stat", process, thread);
    if (!text)
        return false;
    const char *name = strchr(text, '(');
    const char *end = strrchr(text, ')');
    long flags, cpu, policy;
    if (!name || !end || end < name || !field_of(exam, end, FLAGS, &flags) ||
        !field_of(exam, end, PROCESSOR, &cpu) || !field_of(exam, end, POLICY, &policy) ||
        cpu >= HP_MAX_CPUS)
        return exam_garbled(exam);

    struct task task = {.id = strtol(thread, NULL, 10),
                        .process = strtol(process, NULL, 10),
                        .cpu = (int)cpu,
                        .realtime = policy == SCHED_FIFO || policy == SCHED_RR};
    snprintf(task.name, sizeof task.name, "%.*s", (int)(end - name - 1), name + 1);
    if (!(flags & PF_KTHREAD) && strncmp(end, ") Z", 3) != 0)
        keep(exam, &task);
    return flags & PF_KTHREAD;
}

/* A PID namespace and hidepid= each hide kthreadd, which is process 2, along with the rest. */
void hp_priv_read_tasks(struct exam *exam)
{
    bool sees_kernel = false;
    bool sees_each = true;
    for (const char *const *process = exam_folder(exam, "/proc", ""); *process; process++) {
        if (**process > '9')
            continue;
        const struct scrap *mark = exam->scraps;
        exam->verdict.gap = NULL;
        const char *folder = exam_text(exam, "/proc/%s/task", *process);
        for (const char *const *thread = exam_folder(exam, folder, ""); *thread; thread++)
            sees_kernel |= read_task(exam, *process, *thread) && is(*process, "2");
        sees_each &= !exam->verdict.gap;
        exam_release(exam, mark);
    }
    exam->verdict.gap = NULL;
    exam->sees_all_tasks = sees_kernel && sees_each;
}

/* One thread on a hot CPU is taken for the hot thread, and the caller's own are its own affair. */
static void other_tasks(struct exam *exam)
{
    long self = 0;
    const char *status = exam_read(exam, "/proc/self/status");
    if (!exam_number(exam, exam_field(exam, status, "Tgid"), &self))
        return;
    struct hp_cpuset used = {{0}};
    struct hp_cpuset shared = {{0}};
    for (size_t i = 0; i < exam->task_count; i++) {
        const struct task *task = &exam->tasks[i];
        if (task->process != self && hp_cpuset_has(&exam->hot, task->cpu))
            hp_cpuset_add(hp_cpuset_has(&used, task->cpu) ? &shared : &used, task->cpu);
    }
    if (!any(shared)) {
        if (exam->sees_all_tasks)
            exam_found(exam, "at most one thread on each hot CPU");
        else
            exam_gap(exam, "some processes cannot be seen");
        return;
    }

    size_t count = 0;
    const char *names = "";
    for (size_t i = 0; i < exam->task_count; i++) {
        const struct task *task = &exam->tasks[i];
        if (task->process != self && hp_cpuset_has(&shared, task->cpu) && count++ < MAX_NAMED_TASKS)
            names = exam_text(exam, "%s %s (%ld)", names, task->name, task->id);
    }
    exam_found(exam, "%zu threads last ran on %s:%s%s", count, exam_list(exam, shared), names,
               count > MAX_NAMED_TASKS ? " ..." : "");
    exam_warn(exam, "isolate the hot CPUs, or move each stranger with `taskset -pc %s ID`",
              housekeeping_list(exam));
}

static void rt_throttle(struct exam *exam)
{
    long runtime_us;
    if (!exam_number(exam, exam_read(exam, "/proc/sys/kernel/sched_rt_runtime_us"), &runtime_us))
        return;
    exam_found(exam, "sched_rt_runtime_us is %ld", runtime_us);
    if (runtime_us == -1)
        return;
    for (size_t i = 0; i < exam->task_count; i++) {
        const struct task *task = &exam->tasks[i];
        if (task->realtime && hp_cpuset_has(&exam->hot, task->cpu)) {
            exam_found(exam, "%s is real-time on CPU %d", task->name, task->cpu);
            exam_warn(exam, "chrt --other -p 0 %ld # or: sysctl kernel.sched_rt_runtime_us=-1",
                      task->id);
            return;
        }
    }
    exam_found(exam, "no real-time thread seen on a hot CPU");
    exam_ungraded(exam);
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
