/* Opens the perf events of the calling thread. Being the thread's own, the events follow
 * it from CPU to CPU, and cost no other task anything.
 */
#include "base/fail.h"
#include "diag/recorder/recorder.h"
#include "os/os.h"

#include <fcntl.h>
#include <linux/mount.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Within what kernel.perf_event_mlock_kb gives an ordinary user. */
#define RING_BYTES ((size_t)256 << 10)

/* Returns 0 or an errno. */
static int add_source(struct hp_priv_recorder *self, struct source source, uint32_t type,
                      uint64_t config)
{
    bool is_first = !self->source_count;
    struct perf_event_attr attributes = {.type = type,
                                         .config = config,
                                         .sample_period = 1,
                                         .sample_type = source.number_at < 0 ? 0 : PERF_SAMPLE_RAW,
                                         .exclude_kernel = type == PERF_TYPE_SOFTWARE,
                                         .context_switch = is_first};
    int error = hp_priv_perf_open(&source, &attributes, is_first ? -1 : self->sources[0].fd);
    if (!error)
        self->sources[self->source_count++] = source;
    return error;
}

static int add_software(struct hp_priv_recorder *self, enum signal signal, const char *name,
                        uint64_t config)
{
    return add_source(
        self, (struct source){.signal = signal, .name = name, .name_at = -1, .number_at = -1},
        PERF_TYPE_SOFTWARE, config);
}

static int watch_thread(struct hp_priv_recorder *self)
{
    int error = add_software(self, FAULT_BEGINS, "", PERF_COUNT_SW_PAGE_FAULTS);
    if (!error)
        error = hp_priv_perf_map(&self->map, self->sources[0].fd, RING_BYTES);
    if (!error)
        error = hp_priv_perf_measure_shift(self->map, &self->shift_ns);
    if (!error)
        error = add_software(self, MINOR_FAULT_ENDS, "minor", PERF_COUNT_SW_PAGE_FAULTS_MIN);
    return error ? error
                 : add_software(self, MAJOR_FAULT_ENDS, "major", PERF_COUNT_SW_PAGE_FAULTS_MAJ);
}

/* Where the host has not mounted it, a mount that is attached nowhere changes nothing for others.
 */
static int open_tracefs(void)
{
    int fd = open("/sys/kernel/tracing", O_PATH | O_CLOEXEC);
    if (fd >= 0 && !faccessat(fd, "events", F_OK, 0))
        return fd;
    if (fd >= 0)
        close(fd);
    int context = (int)syscall(SYS_fsopen, "tracefs", FSOPEN_CLOEXEC);
    if (context < 0)
        return -1;
    fd = syscall(SYS_fsconfig, context, FSCONFIG_CMD_CREATE, NULL, NULL, 0)
             ? -1
             : (int)syscall(SYS_fsmount, context, FSMOUNT_CLOEXEC, MOUNT_ATTR_RDONLY);
    close(context);
    return fd;
}

static int offset_of(const char *format, const char *field)
{
    const char *at = field ? strstr(format, field) : NULL;
    at = at ? strstr(at, "offset:") : NULL;
    return at ? (int)strtol(at + strlen("offset:"), NULL, 10) : -1;
}

struct tracepoint {
    const char *path;
    enum signal signal;
    const char *name;
    const char *name_field, *number_field;
};

static int add_tracepoint(struct hp_priv_recorder *self, int tracefs,
                          const struct tracepoint *point)
{
    char format[8192];
    int rc = hp_priv_read_text(format, sizeof format, "/proc/self/fd/%d/events/%s/format", tracefs,
                               point->path);
    const char *id = strstr(format, "\nID: ");
    if (rc || !id)
        return rc ? -rc : EPROTO;
    struct source source = {.signal = point->signal,
                            .name = point->name,
                            .name_at = offset_of(format, point->name_field),
                            .number_at = offset_of(format, point->number_field)};
    return add_source(self, source, PERF_TYPE_TRACEPOINT,
                      strtoull(id + strlen("\nID: "), NULL, 10));
}

/* clang-format off */
#define VECTOR(vector, name) \
    {"irq_vectors/" vector "_entry", INTERRUPT_BEGINS, name, NULL, NULL}, \
    {"irq_vectors/" vector "_exit", INTERRUPT_ENDS, "", NULL, NULL}
/* clang-format on */

static int watch_kernel(struct hp_priv_recorder *self)
{
    static const struct tracepoint points[] = {
        {"sched/sched_switch", SWITCH, "", " next_comm", " next_pid;"},
        {"irq/irq_handler_entry", INTERRUPT_BEGINS, "device", NULL, " irq;"},
        {"irq/irq_handler_exit", INTERRUPT_ENDS, "", NULL, NULL},
        {"irq/softirq_entry", SOFTIRQ_BEGINS, "softirq", NULL, NULL},
        {"irq/softirq_exit", SOFTIRQ_ENDS, "", NULL, NULL},
        /* On x86 only; elsewhere these come as devices. */
        VECTOR("local_timer", "timer"),
        VECTOR("reschedule", "reschedule"),
        VECTOR("call_function", "cross-CPU call"),
        VECTOR("call_function_single", "cross-CPU call"),
    };
    int tracefs = open_tracefs();
    int error = tracefs < 0 ? EACCES : 0;
    for (size_t i = 0; !error && i < sizeof points / sizeof *points; i++) {
        error = add_tracepoint(self, tracefs, &points[i]);
        if (error == ENOENT && !strncmp(points[i].path, "irq_vectors", strlen("irq_vectors")))
            error = 0;
    }
    if (tracefs >= 0)
        close(tracefs);
    return error;
}

static void close_from(struct hp_priv_recorder *self, size_t first)
{
    while (self->source_count > first)
        close(self->sources[--self->source_count].fd);
}

void hp_priv_recorder_close_sources(struct hp_priv_recorder *self)
{
    hp_priv_perf_unmap(self->map, RING_BYTES);
    self->map = NULL;
    close_from(self, 0);
}

int hp_priv_recorder_open_sources(struct hp_priv_recorder *self, unsigned *recorded,
                                  struct hp_error *err)
{
    int error = watch_thread(self);
    if (error) {
        hp_priv_recorder_close_sources(self);
        int rc = hp_priv_system(err, error, "cannot record the thread's switches and faults");
        hp_priv_advise(err, "run as root, or `sysctl kernel.perf_event_paranoid=2`; a container "
                            "must allow perf_event_open");
        return rc;
    }
    *recorded = HP_RECORDED_THREAD;

    size_t own_count = self->source_count;
    if ((error = watch_kernel(self))) {
        close_from(self, own_count);
        int rc = hp_priv_system(err, error, "cannot record interrupts and other tasks");
        hp_priv_advise(err, "run as root, or allow less");
        return rc;
    }
    *recorded |= HP_RECORDED_KERNEL;
    return 0;
}
