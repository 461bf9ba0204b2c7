#include "tool/commands.h"
#include "tool/common/cli.h"
#include "tool/common/json.h"
#include "tool/common/lists.h"
#include "tool/common/screen.h"
#include "tool/explain/chrome.h"

#include <errno.h>
#include <inttypes.h>

static const char usage[] =
    "usage: hotpath explain DIR [OPTION...]\n\n"
    "For each slow request of a run, names the stage that took the time and the cause. DIR holds\n"
    "NAME.trace and NAME.events of the serving thread, and may hold its sender's trace too.";

/* As a string, since most readers of JSON would round a number of 64 bits. */
static json_t *digits_of(uint64_t value)
{
    return json_sprintf("%" PRIu64, value);
}

static json_t *finding_json(const struct finding *finding)
{
    const struct request *request = finding->request;
    const struct hp_trace_record *record = record_of(request);
    json_t *item = json_pack("{sI so so}", "instance", (json_int_t)record->instance, "generation",
                             digits_of(record->generation), "id", digits_of(record->id));
    json_object_update_new(
        item, COUNTS_JSON({"start_ns", request->start_ns}, {"total_ns", request->total_ns},
                          {"stage_ns", finding->stage.end_ns - finding->stage.start_ns}));
    json_object_update_new(item, json_pack("{so ss so}", "stage", text_json(finding->stage.name),
                                           "cause", cause_names[finding->cause], "detail",
                                           text_json(describe_finding(finding).text)));
    if (finding->event)
        json_object_update_new(item, COUNTS_JSON({"cause_ns", finding->cause_ns}));
    if (finding->event && finding->cause == PREEMPTED && *finding->event->name)
        json_object_set_new(item, "task", text_json(finding->event->name));
    if (finding->cause == QUEUED) {
        json_object_set_new(item, "behind", digits_of(record_of(finding->behind)->id));
        json_object_set_new(item, "behind_cause", json_string(cause_names[finding->behind_cause]));
    }
    return item;
}

static json_t *explanation_json(const struct explanation *explanation, const struct run *run)
{
    json_t *causes = json_object();
    json_t *slow = json_array();
    for (int cause = 0; cause < CAUSES; cause++)
        json_object_set_new(causes, cause_names[cause],
                            json_integer((json_int_t)explanation->causes[cause]));
    for (size_t i = 0; i < explanation->count; i++)
        json_array_append_new(slow, finding_json(&explanation->findings[i]));
    json_t *idle = COUNTS_JSON({"idle_ns", explanation->idle_ns}, {"stalls", explanation->stalls},
                               {"stalls_over_threshold", explanation->stalls_over_threshold},
                               {"longest_stall_ns", explanation->longest_stall_ns});
    json_t *all =
        COUNTS_JSON({"requests", run->request_count},
                    {"without_latency", timed_trace(run)->count - run->request_count},
                    {"threshold_ns", explanation->threshold_ns}, {"outliers", explanation->count},
                    {"lost_events", explanation->lost_events},
                    {"lost_stamps", run->inner->dropped + run->inner->damaged});
    unsigned recorded = run->recording.recorded;
    json_object_update_new(all, json_pack("{so s{sb sb} so so}", "causes", causes, "recorded",
                                          "thread", recorded & HP_RECORDED_THREAD, "kernel",
                                          recorded & HP_RECORDED_KERNEL, "idle_loop", idle, "slow",
                                          slow));
    return all;
}

static void print_causes(const struct explanation *explanation)
{
    struct table table;
    table_begin(&table, "cause|>requests|>slowest|which means");
    for (int cause = 0; cause < CAUSES; cause++) {
        const struct finding *slowest = explanation->findings;
        if (!explanation->causes[cause])
            continue;
        while (slowest->cause != (enum cause)cause)
            slowest++;
        table_add(&table, WARNING, "%s", cause_names[cause]);
        table_add(&table, PLAIN, "%zu", explanation->causes[cause]);
        table_add(&table, PLAIN, "%s", text_duration((double)slowest->request->total_ns).text);
        table_add(&table, FAINT, "%s", cause_meanings[cause]);
    }
    table_end(&table);
}

static void print_explanation(const struct explanation *explanation, const struct run *run,
                              uint64_t top)
{
    struct table table;
    screen_print(STRONG, "%zu of %zu requests in %s took over %s\n\n", explanation->count,
                 run->request_count, timed_trace(run)->name,
                 text_duration((double)explanation->threshold_ns).text);
    print_causes(explanation);
    putchar('\n');
    table_begin(&table, ">request|>total|stage|>took|cause|");
    for (size_t i = 0; i < MIN(explanation->count, top); i++) {
        const struct finding *finding = &explanation->findings[i];
        table_add(&table, PLAIN, "%" PRIu64, record_of(finding->request)->id);
        table_add(&table, PLAIN, "%s", text_duration((double)finding->request->total_ns).text);
        table_add(&table, PLAIN, "%s", finding->stage.name);
        table_add(&table, PLAIN, "%s",
                  text_duration((double)(finding->stage.end_ns - finding->stage.start_ns)).text);
        table_add(&table, WARNING, "%s", cause_names[finding->cause]);
        table_add(&table, PLAIN, "%s", describe_finding(finding).text);
    }
    table_end(&table);
    if (explanation->count > top)
        screen_print(FAINT, "and %" PRIu64 " more; see --top\n", explanation->count - top);
    if (run->recording.exists)
        screen_print(PLAIN, "\n%s\n", describe_stalls(explanation, run).text);
    const struct sentence blind = describe_blind_spots(explanation, run);
    if (*blind.text)
        screen_print(WARNING, "%s\n", blind.text);
    if (timed_trace(run)->count > run->request_count)
        screen_print(WARNING,
                     "%zu more requests have no latency to explain: they timed out, failed or were "
                     "refused.\n",
                     timed_trace(run)->count - run->request_count);
    for (const struct trace *trace = run->traces; trace < run->traces + run->trace_count; trace++)
        if (trace != run->inner && trace != run->outer && !is_floor(run, trace))
            screen_print(WARNING, "%s.trace was left out; name it in place of the folder.\n",
                         trace->name);
    if (run->inner->dropped + run->inner->damaged)
        screen_print(WARNING, "%" PRIu64 " requests are missing from %s.trace.\n",
                     run->inner->dropped + run->inner->damaged, run->inner->name);
}

int explain_main(int argc, char **argv)
{
    static struct run run;
    struct explanation explanation = {0};
    struct hp_error err;
    double threshold_us = -1;
    uint64_t top = 20;
    bool json = false;
    const char *chrome = NULL;
    const struct cli_option options[] = {
        {"threshold-us", "N", "explain what took longer (the run's p99)", .real = &threshold_us,
         .max = 1e12},
        {"top", "N", "list so many", .number = &top, .max = 1e9},
        {"json", NULL, "print all as JSON", .flag = &json},
        {"chrome", "FILE", "write a timeline for ui.perfetto.dev", .text = &chrome},
        {0},
    };
    const char *path = cli_operand(cli_parse(argc, argv, usage, options), "DIR");
    FILE *file = NULL;
    int rc = run_load(&run, path, &err);
    if (!rc && !run.request_count)
        rc = hp_error_set(&err, -ENODATA, HP_CAUSE_FORMAT, NULL, "%s has no request with a latency",
                          path);
    if (!rc && !(rc = output_open(&file, chrome, &err))) {
        explain_run(&explanation, &run,
                    threshold_us < 0 ? UINT64_MAX : (uint64_t)(threshold_us * 1000));
        if (file)
            write_chrome_trace(file, &explanation, &run);
        if (json)
            print_json(explanation_json(&explanation, &run));
        else
            print_explanation(&explanation, &run, top);
    }
    free(explanation.findings);
    run_free(&run);
    return cli_finish(output_close(file, chrome, rc, &err), &err);
}
