/* How far the clock strays from CLOCK_MONOTONIC while a cold thread recalibrates it, beside a twin
 * that is left alone. Also measures the skew between the first and the last CPU.
 */
#include <hotpath/skew.h>
#include <hotpath/topology.h>
#include <hotpath/version.h>

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define SAMPLES_PER_S 100
#define MAX_SECONDS 86400

static const char usage[] =
    "usage: hotpath-clock-drift [SECONDS]\n"
    "Compares the clock with CLOCK_MONOTONIC 100 times a second, for 60 s by\n"
    "default, and recalibrates it once a second.\n";

/* The farthest that the clock can be from the system's: the offset measured, plus its error. */
static uint64_t worse(uint64_t worst_ns, const struct hp_clock *clock)
{
    struct hp_clock_offset offset = hp_clock_measure_offset(clock);
    uint64_t distance_ns = (uint64_t)llabs(offset.offset_ns) + offset.error_ns;
    return distance_ns > worst_ns ? distance_ns : worst_ns;
}

static void print_drift(struct hp_clock *steered, long seconds)
{
    struct hp_clock alone = *steered;
    uint64_t steered_ns = 0;
    uint64_t alone_ns = 0;
    for (long sample = 1; sample <= seconds * SAMPLES_PER_S; sample++) {
        usleep(1000000 / SAMPLES_PER_S);
        steered_ns = worse(steered_ns, steered);
        alone_ns = worse(alone_ns, &alone);
        if (sample % SAMPLES_PER_S == 0)
            hp_clock_recalibrate(steered);
    }
    printf("counter            %" PRIu64 " Hz\n", hp_clock_hz(steered));
    printf("recalibrated       within %" PRIu64 " ns of CLOCK_MONOTONIC over %ld s\n", steered_ns,
           seconds);
    printf("never recalibrated within %" PRIu64 " ns\n", alone_ns);
}

static int print_skew(const struct hp_clock *clock, struct hp_error *err)
{
    struct hp_topology topology;
    int rc = hp_topology_read(&topology, NULL, err);
    int first = -1;
    int last = -1;
    for (size_t i = 0; i < topology.cpu_count; i++) {
        if (topology.cpus[i].allowed) {
            last = topology.cpus[i].id;
            first = first < 0 ? last : first;
        }
    }
    hp_topology_destroy(&topology);

    struct hp_skew skew;
    if (rc || (rc = hp_skew_measure(&skew, clock, first, last, err)))
        return rc;
    printf("CPU %d less CPU %d   %s%" PRIu64 " ns, give or take %" PRIu64 "\n", last, first,
           skew.offset_ticks < 0 ? "-" : "",
           hp_clock_span_ns(clock, (uint64_t)llabs(skew.offset_ticks)),
           hp_clock_span_ns(clock, skew.error_ticks));
    return 0;
}

int main(int argc, char **argv)
{
    char *end = "";
    long seconds = argc > 1 ? strtol(argv[1], &end, 10) : 60;
    if (argc == 2 && !strcmp(argv[1], "--help"))
        return fputs(usage, stdout) < 0;
    if (argc == 2 && !strcmp(argv[1], "--version"))
        return puts("hotpath-clock-drift (libhotpath) " HP_VERSION) < 0;
    if (argc > 2 || *end || seconds < 1 || seconds > MAX_SECONDS) {
        fputs(usage, stderr);
        return 2;
    }

    struct hp_clock clock;
    struct hp_error err;
    if (hp_clock_init(&clock, NULL, &err) || print_skew(&clock, &err)) {
        fprintf(stderr, "hotpath-clock-drift: %s; %s\n", err.what, err.fix);
        return 1;
    }
    print_drift(&clock, seconds);
    return 0;
}
