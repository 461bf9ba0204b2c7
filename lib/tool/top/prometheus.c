/* The metrics' names are fixed, and a counter's own name is a label. So no name that a program
 * chooses can break Prometheus's rules, and none needs escaping.
 */
#include "tool/top/top.h"

#include <inttypes.h>
#include <stddef.h>

#define DECADES 10

struct family {
    const char *name, *type, *help;
    bool begun;
};

/* Up to the last label, and with the family's heading before its first sample. */
static void begin_sample(struct family *family, const char *suffix, const struct program *program,
                         const struct series *series)
{
    if (!family->begun)
        printf("# HELP hotpath_%s %s\n# TYPE hotpath_%s %s\n", family->name, family->help,
               family->name, family->type);
    family->begun = true;
    printf("hotpath_%s%s{program=\"%s\",pid=\"%d\"", family->name, suffix, program->name,
           program->view.pid);
    if (series)
        printf(",name=\"%s\"", series->now.name);
}

static void write_words(struct programs *programs, enum hp_counter_kind kind, size_t offset,
                        struct family family)
{
    FOR_EACH_PROGRAM(program, programs) {
        FOR_EACH_SERIES(series, program, kind) {
            uint64_t value;
            memcpy(&value, (const char *)&series->now + offset, sizeof value);
            begin_sample(&family, "", program, series);
            if (kind == HP_COUNTER_GAUGE)
                printf("} %" PRId64 "\n", (int64_t)value);
            else
                printf("} %" PRIu64 "\n", value);
        }
    }
}

static void write_ends(struct programs *programs, struct family family)
{
    FOR_EACH_PROGRAM(program, programs) {
        FOR_EACH_SERIES(series, program, HP_COUNTER_RING) {
            for (int end = 0; series->now.knows_ends && end < 2; end++) {
                begin_sample(&family, "", program, series);
                printf(",end=\"%s\"} %d\n", end ? "consumer" : "producer",
                       (end ? series->now.consumer : series->now.producer) == HP_END_DEAD);
            }
        }
    }
}

static void write_ports(struct programs *programs, bool errors, struct family family)
{
    FOR_EACH_PROGRAM(program, programs) {
        FOR_EACH_SERIES(series, program, HP_COUNTER_PORT) {
            for (const struct port_field *field = port_fields; field->name; field++) {
                uint64_t count = port_count(&series->now, field);
                if (field->is_error != errors || count == HP_COUNT_UNKNOWN)
                    continue;
                begin_sample(&family, "", program, series);
                printf(",event=\"%s\"} %" PRIu64 "\n", field->name, count);
            }
        }
    }
}

/* The bounds are the same for all, so that a fleet's can be added up. A sample counts under a bound
 * only if all of its own bucket does, so no quantile is understated.
 */
static void write_buckets(struct family *family, const struct program *program,
                          const struct series *series)
{
    static const uint64_t tenths[] = {10, 15, 20, 30, 50, 70};
    double unit = is_in_ns(series) ? 1e9 : 1;
    struct hp_hist_bucket bucket = {0};
    bool more = hp_hist_next(&series->total, &bucket);
    uint64_t below = 0;
    for (uint64_t decade = 0, scale = 1; decade < DECADES; decade++, scale *= 10) {
        for (size_t i = 0; i < sizeof tenths / sizeof *tenths; i++) {
            double bound = (double)(scale * tenths[i]) / 10;
            for (; more && (double)bucket.highest <= bound;
                 more = hp_hist_next(&series->total, &bucket))
                below = bucket.cumulative_count;
            if (is_in_ns(series) && bound < 10)
                continue;
            begin_sample(family, "_bucket", program, series);
            printf(",le=\"%g\"} %" PRIu64 "\n", bound / unit, below);
        }
    }
    struct hp_hist_summary summary;
    double sum =
        hp_hist_summarize(&series->total, &summary) ? summary.mean * (double)summary.count : 0;
    begin_sample(family, "_bucket", program, series);
    printf(",le=\"+Inf\"} %" PRIu64 "\n", summary.count);
    begin_sample(family, "_sum", program, series);
    printf("} %.15g\n", sum / unit);
    begin_sample(family, "_count", program, series);
    printf("} %" PRIu64 "\n", summary.count);
}

static void write_percentiles(struct family *family, const struct program *program,
                              const struct series *series)
{
    static const double percents[] = {50, 95, 99, 99.9, 100};
    for (size_t i = 0; i < sizeof percents / sizeof *percents; i++) {
        uint64_t value;
        if (!hp_hist_percentile(&series->total, percents[i], &value))
            return;
        begin_sample(family, "", program, series);
        printf(",percentile=\"%g\"} %.15g\n", percents[i],
               (double)value / (is_in_ns(series) ? 1e9 : 1));
    }
}

static void write_hists(struct programs *programs, bool in_ns,
                        void (*write)(struct family *, const struct program *,
                                      const struct series *),
                        struct family family)
{
    FOR_EACH_PROGRAM(program, programs) {
        FOR_EACH_SERIES(series, program, HP_COUNTER_HIST) {
            if (is_in_ns(series) == in_ns)
                write(&family, program, series);
        }
    }
}

#define FAMILY(name, type, help) ((struct family){name, type, help, false})
#define WORDS(kind, field, ...)                                                                    \
    write_words(programs, HP_COUNTER_##kind, offsetof(struct hp_counter_reading, field),           \
                FAMILY(__VA_ARGS__))

void top_write_prometheus(struct programs *programs)
{
    struct family running =
        FAMILY("running", "gauge", "1 while the program lives, 0 once it has died.");
    FOR_EACH_PROGRAM(program, programs) {
        begin_sample(&running, "", program, NULL);
        printf("} %d\n", program->state == HP_END_ALIVE);
    }
    WORDS(EVENTS, value, "events_total", "counter", "What the program has counted.");
    WORDS(ERRORS, value, "errors_total", "counter", "What should not have happened.");
    WORDS(GAUGE, value, "level", "gauge", "The program's own gauges.");
    WORDS(RING, value, "ring_depth", "gauge", "Messages, or bytes, that wait in a ring.");
    WORDS(RING, capacity, "ring_capacity", "gauge", "The most that can wait.");
    WORDS(RING, full_count, "ring_full_total", "counter", "Times that a producer found no room.");
    write_ends(programs,
               FAMILY("ring_end_dead", "gauge", "1 if its process ended without closing."));
    WORDS(POOL, value, "pool_in_use", "gauge", "Objects that are out of a pool.");
    WORDS(POOL, capacity, "pool_capacity", "gauge", "Objects that it has in all.");
    WORDS(POOL, high_water, "pool_high_water", "gauge", "The most that were ever out at once.");
    write_ports(programs, false,
                FAMILY("port_events_total", "counter", "What a port has carried."));
    write_ports(programs, true, FAMILY("port_errors_total", "counter", "What it lost or refused."));
    write_hists(programs, true, write_buckets,
                FAMILY("duration_seconds", "histogram", "Durations."));
    write_hists(programs, true, write_percentiles,
                FAMILY("duration_percentile_seconds", "gauge", "Since the program began."));
    write_hists(programs, false, write_buckets, FAMILY("value", "histogram", "Other samples."));
    write_hists(programs, false, write_percentiles,
                FAMILY("value_percentile", "gauge", "Since the program began."));
}
