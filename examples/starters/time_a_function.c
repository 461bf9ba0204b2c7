/* Times a function of yours into a histogram, prints its percentiles, and saves it for
 * `hotpath report FILE`. Link hotpath::diag. Exits 0 only if every call was counted.
 */
#include <hotpath/clock.h>
#include <hotpath/hlog.h>
#include <hotpath/version.h>

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#define CALLS 100000

static const char usage[] = "usage: time_a_function FILE.hlog\nTimes a function, for a report.\n";
static volatile uint64_t result; /* or the compiler would drop the work */

static uint64_t your_function(uint64_t seed)
{
    for (int i = 0; i < 100; i++)
        seed = (seed ^ seed >> 31) * 0x9E3779B97F4A7C15;
    return seed;
}

/* Each sample includes one reading of the clock. Time an empty function to see how much that is. */
static void measure(struct hp_hist *hist, const struct hp_clock *clock)
{
    for (int call = 0; call < CALLS; call++) {
        uint64_t start_ticks = hp_clock_ticks_ordered(clock);
        result = your_function(result + 1);
        hp_hist_record(hist, hp_clock_span_ns(clock, hp_clock_ticks_ordered(clock) - start_ticks));
    }
}

static int save(const char *path, const struct hp_hlog_interval *interval,
                const struct hp_hist *hist, struct hp_error *err)
{
    FILE *file = fopen(path, "w");
    if (!file)
        return hp_error_set(err, -errno, HP_CAUSE_SYSTEM, NULL, "cannot create %s: %s", path,
                            strerror(errno));
    int rc = hp_hlog_write_header(file, interval->start_ns, err);
    if (!rc)
        rc = hp_hlog_write(file, interval, hist, err); /* which flushes */
    fclose(file);
    return rc;
}

static int fail(const struct hp_error *err)
{
    fprintf(stderr, "time_a_function: %s%s%s\n", err->what, *err->fix ? "; " : "", err->fix);
    return 1;
}

int main(int argc, char **argv)
{
    if (argc != 2 || *argv[1] == '-') {
        bool version = argc > 1 && !strcmp(argv[1], "--version");
        bool asked = version || (argc > 1 && !strcmp(argv[1], "--help"));
        fputs(version ? "time_a_function " HP_VERSION "\n" : usage, asked ? stdout : stderr);
        return asked ? 0 : 2;
    }
    struct hp_clock clock;
    struct hp_arena arena;
    struct hp_hist hist;
    struct hp_error err;
    if (hp_clock_init(&clock, &(struct hp_clock_opts){.allow_system = true}, &err) ||
        hp_arena_create(&arena, hp_hist_footprint(NULL), NULL, &err) ||
        hp_hist_init(&hist, &arena, NULL, &err))
        return fail(&err);

    struct hp_hlog_interval interval = {.start_ns = hp_clock_wall_ns(&clock)};
    measure(&hist, &clock);
    interval.length_ns = hp_clock_wall_ns(&clock) - interval.start_ns;
    if (save(argv[1], &interval, &hist, &err))
        return fail(&err);

    struct hp_hist_summary ns;
    if (hp_hist_summarize(&hist, &ns))
        printf("%" PRIu64 " calls, in ns: p50 %" PRIu64 ", p99 %" PRIu64 ", max %" PRIu64 "\n",
               ns.count, ns.p50, ns.p99, ns.max);
    hp_arena_destroy(&arena);
    return ns.count != CALLS;
}
