/* What the table and the page both say. */
#include "os/text.h"
#include "tool/common/lists.h"
#include "tool/report/series.h"

#include <inttypes.h>

const struct rank ranks[] = {{"p50", 50}, {"p95", 95}, {"p99", 99}, {"p99.9", 99.9}, {"max", 100}};

static uint64_t value_of(const struct hp_hist_summary *summary, int rank)
{
    return (uint64_t[RANKS]){summary->p50, summary->p95, summary->p99, summary->p99_9,
                             summary->max}[rank];
}

struct figure figure_of(const struct hp_hist_summary *summary, int rank)
{
    double beyond = (double)summary->count * (100 - ranks[rank].percent) / 100;
    struct figure figure = {"-",
                            summary->count && rank < RANKS - 1 && beyond < ENOUGH_BEYOND - 1e-6};
    if (summary->count)
        snprintf(figure.text, sizeof figure.text, "%s%s", figure.is_thin ? "*" : "",
                 text_duration((double)value_of(summary, rank)).text);
    return figure;
}

struct figure spread_of(const struct series *series, int rank)
{
    struct figure figure = {"", false};
    uint64_t low = UINT64_MAX, high = 0;
    for (size_t i = 0; i < series->round_count; i++) {
        low = MIN(low, value_of(&series->rounds[i], rank));
        high = MAX(high, value_of(&series->rounds[i], rank));
    }
    if (series->round_count > 1)
        snprintf(figure.text, sizeof figure.text, "%s to %s", text_duration((double)low).text,
                 text_duration((double)high).text);
    return figure;
}

static void check_traces(struct report *report, const struct series *series, const struct run *run)
{
    for (const struct trace *trace = run->traces; trace < run->traces + run->trace_count; trace++) {
        if (trace != run->inner && trace != run->outer && !is_floor(run, trace))
            report_warn(report,
                        "%s: %s.trace is no part of these figures; name it as a FILE of its own",
                        series->name, trace->name);
        if (trace == timed_trace(run) && trace->count > run->request_count)
            report_warn(
                report,
                "%s: %zu of %zu requests have no latency, and are in no percentile; %" PRIu64
                " timed out and %" PRIu64 " failed",
                series->name, trace->count - run->request_count, trace->count,
                trace->outcomes[HP_OUTCOME_TIMED_OUT], trace->outcomes[HP_OUTCOME_ERROR]);
        if (trace->cut)
            report_warn(report,
                        "%s: %s.trace is cut, as by a crash; its %zu whole records were read",
                        series->name, trace->name, trace->count);
        if (trace->dropped || trace->damaged)
            report_warn(report,
                        "%s: %s.trace lacks %" PRIu64
                        " requests that found its ring full, and %" PRIu64 " that are damaged",
                        series->name, trace->name, trace->dropped, trace->damaged);
    }
}

static void check_verdict(struct report *report, const struct series *series, const json_t *summary)
{
    const char *why = json_string_value(json_object_get(summary, "incomplete"));
    if (!why)
        return;
    report_warn(report,
                "%s is incomplete: %s. Its percentiles leave out %lld packets lost and %lld ticks "
                "refused.",
                series->name, why, json_integer_value(json_object_get(summary, "packets_lost")),
                json_integer_value(json_object_get(summary, "ticks_refused")));
}

void report_check(struct report *report)
{
    bool thin = false;
    for (const struct series *series = report->series; series < report->series + report->count;
         series++) {
        struct hp_hist_summary summary;
        if (!hp_hist_summarize(&series->hist, &summary))
            report_warn(report, "%s has no samples", series->name);
        thin |= figure_of(&summary, RANKS - 2).is_thin;
        hp_hist_summarize(&series->floor, &summary);
        thin |= figure_of(&summary, RANKS - 2).is_thin;
        bool closed = false;
        for (size_t i = 0; i < series->run_count; i++) {
            check_verdict(report, series, series->runs[i]->summary);
            check_traces(report, series, series->runs[i]);
            closed |= is_closed_loop(series->runs[i]);
        }
        if (closed)
            report_warn(report, "%s ran in a closed loop, which hides stalls", series->name);
    }
    if (thin)
        report_warn(report,
                    "* rests on too few samples: fewer than %d lie beyond it. p99 needs 1,000, and "
                    "p99.9 10,000.",
                    ENOUGH_BEYOND);
}

#define BETWEEN " | "

static bool lists(const char *list, const char *item)
{
    for (const char *next;; list = next + strlen(BETWEEN)) {
        next = strstr(list, BETWEEN);
        if ((next ? (size_t)(next - list) : strlen(list)) == strlen(item) &&
            !strncmp(list, item, strlen(item)))
            return true;
        if (!next)
            return false;
    }
}

/* Rounds that differ in a condition were not rounds of one thing, so each value is shown. */
static void add_condition(json_t *conditions, const char *name, const json_t *value)
{
    char number[32];
    snprintf(number, sizeof number, "%.15g", json_number_value(value));
    const char *text = json_is_number(value) ? number : json_string_value(value);
    const char *known = json_string_value(json_object_get(conditions, name));
    if (text && !(known && lists(known, text)))
        json_object_set_new(conditions, name,
                            known ? json_sprintf("%s" BETWEEN "%s", known, text)
                                  : json_string(text));
}

static void add_conditions(json_t *conditions, json_t *summary)
{
    static const char *const of_load[][2] = {
        {"feed", "feed"}, {"packets a second", "rate"}, {"seconds", "seconds"}};
    const char *name;
    json_t *value;
    add_condition(conditions, "port", json_object_get(summary, "port"));
    add_condition(conditions, "port mode", json_object_get(summary, "mode"));
    json_object_foreach(summary, name, value) {
        for (size_t i = 0; i < sizeof of_load / sizeof *of_load; i++)
            add_condition(conditions, of_load[i][0], json_object_get(value, of_load[i][1]));
    }
    json_object_foreach(json_object_get(summary, "conditions"), name, value) {
        add_condition(conditions, name, value);
    }
    json_object_foreach(summary, name, value) {
        const json_t *without = json_object_get(value, "went_without");
        for (size_t i = 0; i < json_array_size(without); i++)
            add_condition(conditions, "went without", json_array_get(without, i));
    }
}

json_t *conditions_of(const struct series *first, size_t count)
{
    json_t *conditions = json_object();
    for (const struct series *series = first; series < first + count; series++)
        for (size_t i = 0; i < series->run_count; i++)
            add_conditions(conditions, series->runs[i]->summary);
    return conditions;
}

json_t *outcomes_of(const struct series *series)
{
    json_t *outcomes = json_object();
    for (int outcome = 0; series->run_count && outcome < OUTCOMES; outcome++) {
        uint64_t count = 0;
        for (size_t i = 0; i < series->run_count; i++)
            count += timed_trace(series->runs[i])->outcomes[outcome];
        json_object_set_new(outcomes, outcome_names[outcome], json_integer((json_int_t)count));
    }
    return outcomes;
}

static bool names_a_loss(const char *label)
{
    return has_word(label, "lost") || has_word(label, "late") || has_word(label, "dropped") ||
           has_word(label, "refused");
}

/* A label is the path of keys, in words. Deeper counts than the run's own are many, so of those
 * only the losses that did happen are taken.
 */
static void add_counts(json_t *counts, json_t *object, const char *prefix)
{
    const char *key;
    json_t *value;
    json_object_foreach(object, key, value) {
        char label[128];
        snprintf(label, sizeof label, "%s%s%s", prefix, *prefix ? " " : "", key);
        for (char *at = label; (at = strchr(at, '_'));)
            *at = ' ';
        text_clean(label);
        uint64_t count = (uint64_t)json_integer_value(value);
        bool wanted = *prefix ? count && names_a_loss(label) : strcmp(key, "version") != 0;
        if (json_is_object(value))
            add_counts(counts, value, strcmp(label, "hot thread") ? label : "");
        if (json_is_integer(value) && wanted) {
            count += (uint64_t)json_integer_value(json_object_get(counts, label));
            json_object_set_new(counts, label, json_integer((json_int_t)count));
        }
    }
}

json_t *counts_of(const struct series *series)
{
    json_t *counts = json_object();
    for (size_t i = 0; i < series->run_count; i++)
        add_counts(counts, series->runs[i]->summary, "");
    return counts;
}
