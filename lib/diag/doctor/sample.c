/* Takes from the live host what bench/save-host.sh stores under SAMPLED. */
#include <hotpath/affinity.h>

#include "base/units.h"
#include "diag/doctor/exam.h"
#include "os/os.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <unistd.h>

#define MSR_SMI_COUNT 0x34
#define GLANCE_NS 100000000
#define WINDOW_NS NS_PER_S

void hp_priv_add_sample(struct exam *exam, struct sample sample)
{
    struct sample *kept = exam_alloc(exam, sizeof *kept);
    if (!kept)
        return;
    *kept = sample;
    kept->next = exam->samples;
    exam->samples = kept;
}

/* A little-endian number of up to 8 bytes. */
static void sample_device(struct exam *exam, const char *path, const char *device, off_t offset,
                          size_t size_bytes)
{
    struct sample sample = {.path = path, .source = device};
    uint64_t value = 0;
    int fd = open(device, O_RDONLY | O_CLOEXEC);
    ssize_t got = fd < 0 ? -1 : pread(fd, &value, size_bytes, offset);
    if (got == (ssize_t)size_bytes)
        sample.text = exam_text(exam, "%llu", (unsigned long long)value);
    else
        sample.code = got < 0 ? errno : EIO;
    if (fd >= 0)
        close(fd);
    hp_priv_add_sample(exam, sample);
}

static void sample_file(struct exam *exam, const char *when, const char *path)
{
    const char *text = exam_read(exam, "%s", path);
    hp_priv_add_sample(exam, (struct sample){.path = exam_text(exam, "%s%s", when, path),
                                             .source = path,
                                             .text = text,
                                             .code = text ? 0 : ENOENT});
}

static void snapshot(struct exam *exam, const char *when)
{
    /* Firmware stops all CPUs at once, so any will do, and the read interrupts it. */
    const char *msr = exam_text(exam, "/dev/cpu/%d/msr", exam->first_cpu);
    sample_device(exam, exam_text(exam, "%s/smi_count", when), msr, MSR_SMI_COUNT, 8);
    HP_CPUSET_FOR_EACH(cpu, &exam->hot) {
        const char *folder = exam_text(exam, CPU_DIR "/cpu%d/thermal_throttle", cpu);
        sample_file(exam, when, exam_text(exam, "%s/core_throttle_count", folder));
        sample_file(exam, when, exam_text(exam, "%s/package_throttle_count", folder));
    }
    sample_file(exam, when, "/proc/uptime");
    sample_file(exam, when, "/proc/stat");
    sample_file(exam, when, "/proc/interrupts");
}

/* A second thread on a CPU would disturb the program that is there, and bring back the tick. */
static struct hp_cpuset idle_hot_cpus(struct exam *exam)
{
    struct hp_cpuset idle = {{0}};
    const char *first = exam_read(exam, "/proc/stat");
    hp_priv_sleep_ns(GLANCE_NS);
    const char *second = exam_read(exam, "/proc/stat");
    HP_CPUSET_FOR_EACH(cpu, &exam->hot) {
        long before, after;
        if (hp_priv_parse_idle(exam, first, cpu, &before) &&
            hp_priv_parse_idle(exam, second, cpu, &after) &&
            (after - before) * 10000000 >= GLANCE_NS / 2)
            hp_cpuset_add(&idle, cpu);
    }
    return idle;
}

static void *spin(void *stop)
{
    if (!pthread_setschedparam(pthread_self(), SCHED_IDLE, &(struct sched_param){0}))
        while (!__atomic_load_n((bool *)stop, __ATOMIC_RELAXED))
            hp_cpu_relax();
    return NULL;
}

/* An idle CPU has no tick, however it is set up, so only a busy one shows what is to come. If a
 * spinner cannot start, the check sees that its CPU stayed idle.
 */
static void observe(struct exam *exam)
{
    struct hp_cpuset idle = idle_hot_cpus(exam);
    pthread_t *threads = exam_alloc(exam, hp_cpuset_count(&idle) * sizeof *threads);
    if (!threads)
        return;
    bool stop = false;
    size_t count = 0;
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    const struct hp_thread_opts opts = {.name = "hp-doctor"};
    HP_CPUSET_FOR_EACH(cpu, &idle)
        count += !hp_thread_start(&threads[count], cpu, spin, &stop, &opts, NULL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);

    snapshot(exam, BEFORE);
    hp_priv_sleep_ns(WINDOW_NS);
    snapshot(exam, AFTER);
    __atomic_store_n(&stop, true, __ATOMIC_RELAXED);
    while (count)
        pthread_join(threads[--count], NULL);
}

void hp_priv_sample_host(struct exam *exam)
{
    sample_device(exam, SAMPLED "/cpu_dma_latency", "/dev/cpu_dma_latency", 0, 4);
    if (exam->opts.observe && any(exam->hot))
        observe(exam);
}
