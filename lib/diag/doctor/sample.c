/* Takes from the live host what bench/save-host.sh stores under SAMPLED. */
#include <hotpath/affinity.h>

#include "base/units.h"
#include "diag/doctor/scan.h"
#include "os/os.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <unistd.h>

#define MSR_SMI_COUNT 0x34
#define GLANCE_NS 100000000
#define WINDOW_NS NS_PER_S

void hp_priv_add_sample(struct scan *scan, struct sample sample)
{
    struct sample *kept = scan_alloc(scan, sizeof *kept);
    if (!kept)
        return;
    *kept = sample;
    kept->next = scan->samples;
    scan->samples = kept;
}

/* A little-endian number of up to 8 bytes. */
static void sample_device(struct scan *scan, const char *path, const char *device, off_t offset,
                          size_t size_bytes)
{
    struct sample sample = {.path = path, .source = device};
    uint64_t value = 0;
    int fd = open(device, O_RDONLY | O_CLOEXEC);
    ssize_t got = fd < 0 ? -1 : pread(fd, &value, size_bytes, offset);
    if (got == (ssize_t)size_bytes)
        sample.text = scan_text(scan, "%llu", (unsigned long long)value);
    else
        sample.code = got < 0 ? errno : EIO;
    if (fd >= 0)
        close(fd);
    hp_priv_add_sample(scan, sample);
}

static void sample_file(struct scan *scan, const char *when, const char *path)
{
    const char *text = scan_read(scan, "%s", path);
    hp_priv_add_sample(scan, (struct sample){.path = scan_text(scan, "%s%s", when, path),
                                             .source = path,
                                             .text = text,
                                             .code = text ? 0 : ENOENT});
}

static void snapshot(struct scan *scan, const char *when)
{
    /* Firmware stops all CPUs at once, so any will do, and the read interrupts it. */
    const char *msr = scan_text(scan, "/dev/cpu/%d/msr", scan->first_cpu);
    sample_device(scan, scan_text(scan, "%s/smi_count", when), msr, MSR_SMI_COUNT, 8);
    HP_CPUSET_FOR_EACH(cpu, &scan->hot) {
        const char *folder = scan_text(scan, CPU_DIR "/cpu%d/thermal_throttle", cpu);
        sample_file(scan, when, scan_text(scan, "%s/core_throttle_count", folder));
        sample_file(scan, when, scan_text(scan, "%s/package_throttle_count", folder));
    }
    sample_file(scan, when, "/proc/uptime");
    sample_file(scan, when, "/proc/stat");
    sample_file(scan, when, "/proc/interrupts");
}

/* A second thread on a CPU would disturb the program that is there, and bring back the tick. */
static struct hp_cpuset idle_hot_cpus(struct scan *scan)
{
    struct hp_cpuset idle = {{0}};
    const char *first = scan_read(scan, "/proc/stat");
    hp_priv_sleep_ns(GLANCE_NS);
    const char *second = scan_read(scan, "/proc/stat");
    HP_CPUSET_FOR_EACH(cpu, &scan->hot) {
        long before, after;
        if (hp_priv_parse_idle(scan, first, cpu, &before) &&
            hp_priv_parse_idle(scan, second, cpu, &after) &&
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
static void observe(struct scan *scan)
{
    struct hp_cpuset idle = idle_hot_cpus(scan);
    pthread_t *threads = scan_alloc(scan, hp_cpuset_count(&idle) * sizeof *threads);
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

    snapshot(scan, BEFORE);
    hp_priv_sleep_ns(WINDOW_NS);
    snapshot(scan, AFTER);
    __atomic_store_n(&stop, true, __ATOMIC_RELAXED);
    while (count)
        pthread_join(threads[--count], NULL);
}

void hp_priv_sample_host(struct scan *scan)
{
    sample_device(scan, SAMPLED "/cpu_dma_latency", "/dev/cpu_dma_latency", 0, 4);
    if (scan->opts.observe && any(scan->hot))
        observe(scan);
}
