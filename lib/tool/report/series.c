/* Reading a report's operands. */
#include "tool/report/series.h"
#include "tool/common/cli.h"
#include "tool/common/lists.h"

#include <hotpath/hlog.h>

#include <errno.h>
#include <limits.h>
#include <stdarg.h>
#include <sys/stat.h>

#define MOMENTS_PER_RUN 100
#define LEAST_PER_MOMENT 20
#define MAX_LINES_SHOWN 10

void hist_make(struct hp_hist *hist)
{
    const struct hp_hist_opts opts = {.highest = INT64_MAX};
    struct hp_arena arena;
    size_t size_bytes = hp_hist_footprint(&opts);
    void *memory = allocated(
        aligned_alloc(HP_CACHE_LINE_BYTES, roundup(size_bytes, (size_t)HP_CACHE_LINE_BYTES)));
    if (hp_arena_wrap(&arena, memory, size_bytes, NULL, NULL) ||
        hp_hist_init(hist, &arena, &opts, NULL))
        allocated(NULL);
}

void hist_free(struct hp_hist *hist)
{
    free(hist->memory);
}

/* All have the same options, so no merge is refused. */
static void add_to(struct hp_hist *into, const struct hp_hist *from)
{
    (void)!hp_hist_merge(into, from, NULL);
}

void report_init(struct report *report)
{
    report->notes = json_array();
    report->warnings = json_array();
    hist_make(&report->total);
    hist_make(&report->scratch);
}

void report_free(struct report *report)
{
    for (struct series *series = report->series; series < report->series + report->count;
         series++) {
        for (size_t i = 0; i < series->run_count; i++) {
            run_free(series->runs[i]);
            free(series->runs[i]);
        }
        hist_free(&series->hist);
        hist_free(&series->floor);
        hist_free(&series->round);
        free(series->name);
        free(series->rounds);
        free(series->moments);
        free(series->runs);
    }
    hist_free(&report->total);
    hist_free(&report->scratch);
    json_decref(report->notes);
    json_decref(report->warnings);
}

void report_warn(struct report *report, const char *format, ...)
{
    char text[1024];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    json_array_append_new(report->warnings, text_json(text));
}

/* NULL, with err filled, if there are too many. */
static struct series *series_named(struct report *report, const char *name, const char *tag,
                                   struct hp_error *err)
{
    char whole[PATH_MAX + HP_HLOG_MAX_TAG_BYTES + 4];
    snprintf(whole, sizeof whole, "%s%s%s", name, tag ? ": " : "", tag ? tag : "");
    const char *wanted = report->merges ? "merged" : whole;
    for (struct series *series = report->series; series < report->series + report->count; series++)
        if (!strcmp(series->name, wanted))
            return series;
    if (report->count == MAX_SERIES) {
        hp_error_set(err, -E2BIG, HP_CAUSE_ARGUMENT, "use --merge",
                     "a report compares at most %d runs, logs or tags", MAX_SERIES);
        return NULL;
    }
    struct series *series = &report->series[report->count++];
    series->name = allocated(strdup(wanted));
    hist_make(&series->hist);
    hist_make(&series->floor);
    hist_make(&series->round);
    return series;
}

/* Takes what is in the report's scratch histogram, and empties that. */
static void add_moment(struct report *report, struct series *series, uint64_t start_ns,
                       uint64_t length_ns)
{
    struct hp_hist_summary summary;
    if (!series->round_start_ns) {
        series->round_start_ns = start_ns + 1;
        series->round_offset_s = series->seconds;
    }
    double seconds = series->round_offset_s +
                     (double)(start_ns + 1 - MIN(start_ns + 1, series->round_start_ns)) / 1e9;
    series->seconds = MAX(series->seconds, seconds + (double)length_ns / 1e9);
    if (!hp_hist_summarize(&report->scratch, &summary))
        return;
    APPEND(series->moments, series->moment_count,
           ((struct moment){seconds + (double)length_ns / 2e9, summary.p50, summary.p99,
                            summary.max}));
    add_to(&series->round, &report->scratch);
    hp_hist_reset(&report->scratch);
}

static void end_round(struct report *report)
{
    for (struct series *series = report->series; series < report->series + report->count;
         series++) {
        struct hp_hist_summary summary;
        series->round_start_ns = 0;
        if (!hp_hist_summarize(&series->round, &summary))
            continue;
        APPEND(series->rounds, series->round_count, summary);
        add_to(&series->hist, &series->round);
        add_to(&report->total, &series->round);
        hp_hist_reset(&series->round);
    }
}

static void add_requests(struct report *report, struct series *series, const struct run *run)
{
    size_t count = run->request_count;
    uint64_t first_ns = count ? run->requests->start_ns : 0;
    uint64_t span_ns = count ? MAX(run->requests[count - 1].start_ns, first_ns) - first_ns : 0;
    uint64_t length_ns = span_ns / MIN(MOMENTS_PER_RUN, count / LEAST_PER_MOMENT + 1) + 1;
    uint64_t start_ns = first_ns;
    for (size_t i = 0; i < count; i++) {
        uint64_t at_ns = run->requests[i].start_ns;
        if (at_ns >= start_ns + length_ns) {
            add_moment(report, series, start_ns, length_ns);
            start_ns = at_ns - (at_ns - start_ns) % length_ns;
        }
        hp_hist_record(&report->scratch, run->requests[i].total_ns);
    }
    add_moment(report, series, start_ns, length_ns);

    for (const struct trace *trace = run->traces; trace < run->traces + run->trace_count; trace++) {
        for (uint64_t i = 0, total_ns; is_floor(run, trace) && i < trace->count; i++)
            if (latency_of(trace, &trace->records[i], &total_ns))
                hp_hist_record(&series->floor, total_ns);
    }
}

static int load_run(struct report *report, const char *path, const char *name, struct hp_error *err)
{
    struct series *series = series_named(report, name, NULL, err);
    if (!series)
        return -E2BIG;
    if (series->run_count == MAX_ROUNDS)
        return hp_error_set(err, -E2BIG, HP_CAUSE_ARGUMENT, NULL, "%s has more than %d rounds",
                            name, MAX_ROUNDS);
    struct run *run = allocated(malloc(sizeof *run));
    series->runs = allocated(array_grow(series->runs, series->run_count, sizeof(void *)));
    series->runs[series->run_count++] = run;
    int rc = run_load(run, path, err);
    if (!rc)
        add_requests(report, series, run);
    return rc;
}

/* A bad line costs only itself. But a file with no good line at all is of another kind. */
static int load_log(struct report *report, FILE *file, const char *path, const char *name,
                    struct hp_error *err)
{
    struct hp_hlog_reader reader;
    struct hp_hlog_interval interval, coarse = {0};
    struct hp_error first = {.what = "it has no interval"};
    size_t good = 0, bad = 0;
    int rc;
    hp_hlog_reader_init(&reader, file, NULL);
    while ((rc = hp_hlog_reader_next(&reader, &interval, &report->scratch, err)) > 0 ||
           rc == -EPROTO) {
        struct series *series = rc > 0 ? series_named(report, name, interval.tag, err) : NULL;
        if (rc > 0 && !series)
            break;
        if (series)
            add_moment(report, series, interval.start_ns, interval.length_ns);
        if (!series && !bad)
            first = *err;
        if (!series && bad++ < MAX_LINES_SHOWN)
            report_warn(report, "%s: %s", path, err->what);
        good += series != NULL;
        if (series && (interval.digits < 3 || interval.unit > 1) && !coarse.unit)
            coarse = interval;
    }
    hp_hlog_reader_destroy(&reader);
    report->bad_lines += bad;
    if (coarse.unit)
        report_warn(report,
                    "%s has %u digits, in steps of at least %s. Its figures are the low ends of "
                    "those steps, as in "
                    "HdrHistogram's library, and so can understate.",
                    path, coarse.digits, text_duration((double)coarse.unit).text);
    if (rc > 0)
        return -E2BIG;
    if (rc)
        return hp_error_set(err, rc, err->cause, NULL, "cannot read %s: %s", path, err->what);
    return good ? 0
                : hp_error_set(err, -EPROTO, HP_CAUSE_FORMAT, NULL,
                               "cannot read %s as a histogram log: %s", path, first.what);
}

static int load_file(struct report *report, const char *path, const char *name,
                     struct hp_error *err)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return file_error(err, "open", path);
    /* One byte can be put back even into a pipe, and no line of a log begins with this one. */
    bool is_trace = ungetc(getc(file), file) == 'H';
    int rc = is_trace ? load_run(report, path, name, err) : load_log(report, file, path, name, err);
    fclose(file);
    return rc;
}

static bool has_any(const char *folder, const char *ending)
{
    char **names = list_folder(folder, ending);
    bool any = *names;
    free(names);
    return any;
}

/* A folder without traces holds rounds: runs in folders of their own, or else logs. */
static int load_rounds(struct report *report, const char *folder, const char *name,
                       struct hp_error *err)
{
    bool of_logs = has_any(folder, ".hlog");
    char **names = list_folder(folder, of_logs ? ".hlog" : "");
    size_t rounds = 0;
    int rc = 0;
    for (char **entry = names; !rc && *entry; entry++) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s/%s", folder, *entry);
        if (!of_logs && !has_any(path, ".trace"))
            continue;
        rc = of_logs ? load_file(report, path, name, err) : load_run(report, path, name, err);
        end_round(report);
        rounds++;
    }
    free(names);
    return rc || rounds
               ? rc
               : hp_error_set(err, -ENOENT, HP_CAUSE_NOT_FOUND, NULL,
                              "%s has no *.trace or *.hlog, and no folder with a trace", folder);
}

int report_load(struct report *report, const char *path, const char *name, struct hp_error *err)
{
    struct stat status;
    int rc;
    if (stat(path, &status) || !S_ISDIR(status.st_mode))
        rc = load_file(report, path, name, err);
    else
        rc = has_any(path, ".trace") ? load_run(report, path, name, err)
                                     : load_rounds(report, path, name, err);
    end_round(report);
    return rc;
}
