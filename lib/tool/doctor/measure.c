/* Each stage has a budget that does not grow with the number of CPUs. */
#include <hotpath/affinity.h>
#include <hotpath/skew.h>

#include "tool/common/lists.h"
#include "tool/doctor/doctor.h"

#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

/* A share of the CPUs spins at a time, which leaves the host's other work somewhere to go. */
#define JITTER_ROUNDS 4
#define JITTER_NS 500000000
#define OFFSETS_BUDGET_NS UINT64_C(4000000000)
#define MATRIX_BUDGET_NS UINT64_C(8000000000)
#define PAIR_PATIENCE_NS 100000000
#define GIVE_UP_S 60

#define BATCHES 51
#define BATCH 32

/* The way between two cores passes through the L3 slice that the address hashes to. */
#define LINES 16

static struct hp_clock timer;

static double median_ns(uint64_t *ticks, size_t count)
{
    qsort(ticks, count, sizeof *ticks, by_rising_u64);
    return count ? (double)hp_clock_span_ns(&timer, ticks[count / 2]) : NAN;
}

static uint64_t ticks_in(uint64_t duration_ns)
{
    return (uint64_t)((double)duration_ns * (double)hp_clock_hz(&timer) / 1e9);
}

static void time_syscall(struct core *core)
{
    uint64_t batches[BATCHES];
    for (size_t i = 0; i < BATCHES; i++) {
        uint64_t start = hp_clock_ticks_ordered(&timer);
        for (int call = 0; call < BATCH; call++)
            syscall(SYS_getppid);
        batches[i] = hp_clock_ticks_ordered(&timer) - start;
    }
    core->syscall_ns = median_ns(batches, BATCHES) / BATCH;
}

struct watch {
    pthread_t thread;
    struct core *core;
    const bool *go;
};

static void *watch_core(void *argument)
{
    const struct watch *watch = argument;
    /* Mapping the next thread's stack would interrupt those that have begun. */
    while (!__atomic_load_n(watch->go, __ATOMIC_RELAXED))
        hp_cpu_relax();
    time_syscall(watch->core);

    uint64_t threshold = ticks_in(STALL_NS);
    uint64_t length = ticks_in(JITTER_NS);
    uint64_t stalls = 0, lost = 0, longest = 0;
    uint64_t start = hp_clock_ticks(&timer);
    uint64_t last = start;
    while (last - start < length) {
        uint64_t now = hp_clock_ticks(&timer);
        uint64_t gap = now > last ? now - last : 0;
        stalls += gap > threshold;
        lost += gap > threshold ? gap : 0;
        longest = gap > longest ? gap : longest;
        last += gap;
    }
    watch->core->stalls_per_s =
        (double)stalls * 1e9 / (double)hp_clock_span_ns(&timer, last - start);
    watch->core->lost_share = (double)lost / (double)(last - start);
    watch->core->longest_ns = (double)hp_clock_span_ns(&timer, longest);
    return NULL;
}

static int measure_jitter(struct measures *measures, struct hp_error *err)
{
    struct watch *watches = allocated(calloc(measures->core_count + 1, sizeof *watches));
    const struct hp_thread_opts opts = {.name = "hp-jitter"};
    int rc = 0;
    for (size_t round = 0; !rc && round < JITTER_ROUNDS; round++) {
        bool go = false;
        size_t count = 0;
        size_t end = measures->core_count * (round + 1) / JITTER_ROUNDS;
        for (size_t i = measures->core_count * round / JITTER_ROUNDS; !rc && i < end; i++) {
            struct watch *watch = &watches[count];
            *watch = (struct watch){.core = &measures->cores[i], .go = &go};
            rc =
                hp_thread_start(&watch->thread, watch->core->cpu.id, watch_core, watch, &opts, err);
            count += !rc;
        }
        __atomic_store_n(&go, true, __ATOMIC_RELAXED);
        while (count)
            pthread_join(watches[--count].thread, NULL);
    }
    free(watches);
    return rc;
}

static int measure_offsets(struct measures *measures, struct hp_error *err)
{
    uint64_t deadline_ns = hp_clock_now_ns(&timer) + OFFSETS_BUDGET_NS;
    double tick_ns = 1e9 / (double)hp_clock_hz(&timer);
    for (size_t i = 0; i < measures->core_count; i++) {
        struct core *core = &measures->cores[i];
        core->offset_ns = core->offset_error_ns = NAN;
        /* The system's clock would hide the counters' offsets. */
        if (timer.source != HP_CLOCK_COUNTER || hp_clock_now_ns(&timer) > deadline_ns)
            continue;
        struct hp_skew skew;
        int rc = hp_skew_measure(&skew, &timer, measures->cores[0].cpu.id, core->cpu.id, err);
        if (rc)
            return rc;
        core->offset_ns = (double)skew.offset_ticks * tick_ns;
        core->offset_error_ns = (double)skew.error_ticks * tick_ns;
    }
    return 0;
}

struct pair {
    struct {
        HP_ALIGNED(HP_APART_BYTES) uint64_t sequence; /* odd: a ping, even: its answer */
    } lines[LINES];
    HP_ALIGNED(HP_APART_BYTES) uint64_t deadline_ns;
    double one_way_ns;
};

static bool await_ping(const struct pair *pair, const uint64_t *sequence, uint64_t wanted)
{
    for (unsigned turns = 1; __atomic_load_n(sequence, __ATOMIC_RELAXED) != wanted; turns++)
        if (!(turns % 65536) && hp_clock_now_ns(&timer) > pair->deadline_ns)
            return false;
    return true;
}

static bool ping_batch(struct pair *pair, uint64_t batch, bool sends)
{
    for (uint64_t trip = batch * BATCH; trip < (batch + 1) * BATCH; trip++) {
        uint64_t *sequence = &pair->lines[trip % LINES].sequence;
        if (sends)
            __atomic_store_n(sequence, 2 * trip + 1, __ATOMIC_RELAXED);
        if (!await_ping(pair, sequence, 2 * trip + 1 + sends))
            return false;
        if (!sends)
            __atomic_store_n(sequence, 2 * trip + 2, __ATOMIC_RELAXED);
    }
    return true;
}

static void *answer_pings(void *pair)
{
    for (uint64_t batch = 0; batch < BATCHES && ping_batch(pair, batch, false);)
        batch++;
    return NULL;
}

static void *send_pings(void *argument)
{
    struct pair *pair = argument;
    uint64_t batches[BATCHES];
    size_t count = 0;
    for (; count < BATCHES; count++) {
        uint64_t start = hp_clock_ticks_ordered(&timer);
        if (!ping_batch(pair, count, true))
            break;
        batches[count] = hp_clock_ticks_ordered(&timer) - start;
    }
    /* The median of a few could be a time slice. */
    pair->one_way_ns = median_ns(batches, count > BATCHES / 2 ? count : 0) / (2 * BATCH);
    return NULL;
}

static int measure_pair(int from, int to, double *one_way_ns, struct hp_error *err)
{
    struct pair pair = {.deadline_ns = hp_clock_now_ns(&timer) + PAIR_PATIENCE_NS};
    pthread_t sender, answerer;
    int rc = hp_thread_start(&answerer, to, answer_pings, &pair, NULL, err);
    if (rc)
        return rc;
    rc = hp_thread_start(&sender, from, send_pings, &pair, NULL, err);
    if (!rc)
        pthread_join(sender, NULL);
    pthread_join(answerer, NULL);
    *one_way_ns = pair.one_way_ns;
    return rc;
}

static int measure_matrix(struct measures *measures, struct hp_error *err)
{
    enum {
        TRIES = 10
    };
    uint64_t deadline_ns = hp_clock_now_ns(&timer) + MATRIX_BUDGET_NS;
    for (size_t a = 0; a < measures->matrix_count; a++)
        for (size_t b = 0; b < measures->matrix_count; b++)
            measures->one_way_ns[a][b] = NAN;
    for (int attempt = 0; attempt < TRIES; attempt++) {
        for (size_t a = 0; a < measures->matrix_count; a++) {
            for (size_t b = 0; b < a && hp_clock_now_ns(&timer) < deadline_ns; b++) {
                double *cell = &measures->one_way_ns[a][b];
                int rc = isnan(*cell) ? measure_pair(measures->matrix_cpus[a],
                                                     measures->matrix_cpus[b], cell, err)
                                      : 0;
                if (rc)
                    return rc;
                measures->one_way_ns[b][a] = *cell;
            }
        }
    }
    return 0;
}

static int list_cores(struct measures *measures, struct hp_error *err)
{
    struct hp_topology topology;
    int rc = hp_topology_read(&topology, NULL, err);
    if (rc)
        return rc;
    measures->cores = allocated(calloc(topology.cpu_count, sizeof *measures->cores));
    for (size_t i = 0; i < topology.cpu_count; i++)
        if (topology.cpus[i].allowed)
            measures->cores[measures->core_count++].cpu = topology.cpus[i];
    hp_topology_destroy(&topology);
    return 0;
}

/* A thread that is pinned behind a real-time spinner never runs, and cannot be joined. */
static void give_up(int signal_number)
{
    static const char text[] = "hotpath: a CPU has not let the measurement run for a minute; stop "
                               "the real-time thread there\n";
    (void)signal_number;
    ssize_t written = write(STDERR_FILENO, text, sizeof text - 1);
    (void)written;
    _exit(EXIT_FAILURE);
}

int doctor_measure(struct measures *measures, size_t hot_count, const char *iface,
                   struct hp_error *err)
{
    int nic_node = HP_UNKNOWN;
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = give_up}, NULL);
    alarm(GIVE_UP_S);
    int rc = hp_clock_init(&timer, &(struct hp_clock_opts){.allow_system = true}, err);
    if (!rc && iface)
        rc = hp_topology_nic_node(iface, &nic_node, NULL, err);
    if (!rc)
        rc = list_cores(measures, err);
    if (!rc)
        rc = measure_jitter(measures, err);
    if (!rc)
        rc = measure_offsets(measures, err);
    if (!rc) {
        doctor_choose(measures, hot_count, nic_node);
        rc = measure_matrix(measures, err);
    }
    alarm(0);
    return rc;
}
