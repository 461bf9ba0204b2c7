/* The JSON that ui.perfetto.dev and chrome://tracing open. Times are microseconds from the start.
 */
#include "tool/explain/chrome.h"
#include "tool/common/lists.h"

#define MAX_LANES 64

enum track {
    OFF_CPU = 1,
    FAULTS,
    INTERRUPTS,
    LOOP,
    LOSSES,
    FIRST_LANE
};

struct writer {
    FILE *out;
    uint64_t origin_ns;
    bool any;
};

static void emit(struct writer *writer, json_t *event)
{
    fputs(writer->any ? ",\n" : "\n", writer->out);
    json_dumpf(allocated(event), writer->out, JSON_COMPACT | JSON_REAL_PRECISION(15));
    json_decref(event);
    writer->any = true;
}

static void name_track(struct writer *writer, int track, const char *name)
{
    emit(writer, json_pack("{ss ss si si s{ss}}", "ph", "M", "name", "thread_name", "pid", 1, "tid",
                           track, "args", "name", name));
}

static void emit_span(struct writer *writer, int track, const char *name, uint64_t start_ns,
                      uint64_t end_ns, const char *detail)
{
    emit(writer,
         json_pack("{ss so si si sf sf s{so}}", "ph", "X", "name", text_json(name), "pid", 1, "tid",
                   track, "ts", (double)(start_ns - writer->origin_ns) / 1000, "dur",
                   (double)(end_ns - start_ns) / 1000, "args", "detail", text_json(detail)));
}

static int by_start(const void *a, const void *b)
{
    return COMPARE(((const struct finding *)a)->request->start_ns,
                   ((const struct finding *)b)->request->start_ns);
}

/* Spans on one track must nest, so requests that overlap get a track each. Past the last, the one
 * that frees first is used all the same.
 */
static void emit_findings(struct writer *writer, const struct run *run,
                          const struct finding *findings, size_t count)
{
    uint64_t free_ns[MAX_LANES] = {0};
    for (const struct finding *finding = findings; finding < findings + count; finding++) {
        const struct request *request = finding->request;
        struct segment segments[MAX_STAGES];
        char name[64];
        int lane = 0;
        for (int other = 1; other < MAX_LANES && free_ns[lane] > request->start_ns; other++)
            lane = free_ns[other] < free_ns[lane] ? other : lane;
        if (!free_ns[lane])
            name_track(writer, FIRST_LANE + lane, "slow requests");
        free_ns[lane] = request->start_ns + request->total_ns;
        snprintf(name, sizeof name, "%s: %llu", cause_names[finding->cause],
                 (unsigned long long)record_of(request)->id);
        emit_span(writer, FIRST_LANE + lane, name, request->start_ns, free_ns[lane],
                  describe_finding(finding).text);
        for (size_t i = 0, stages = run_split(run, request, segments); i < stages; i++)
            emit_span(writer, FIRST_LANE + lane, segments[i].name, segments[i].start_ns,
                      segments[i].end_ns, "");
    }
}

void write_chrome_trace(FILE *out, const struct explanation *explanation, const struct run *run)
{
    static const char *const track_names[] = {"",           "off the CPU", "page faults",
                                              "interrupts", "the loop",    "lost events"};
    static const struct {
        const char *name;
        enum track track;
    } kinds[HP_EVENT_PROGRESS] = {
        {"preempted", OFF_CPU}, {"blocked", OFF_CPU},      {"throttled", OFF_CPU},
        {"page fault", FAULTS}, {"interrupt", INTERRUPTS}, {"stall", LOOP},
        {"busy", LOOP},         {"lost", LOSSES}};
    const struct events *events = run->recording.kinds;
    struct writer writer = {.out = out, .origin_ns = UINT64_MAX};
    struct finding *findings = allocated(calloc(explanation->count + 1, sizeof *findings));
    for (size_t i = 0; i < explanation->count; i++) {
        findings[i] = explanation->findings[i];
        writer.origin_ns = MIN(writer.origin_ns, findings[i].request->start_ns);
    }
    qsort(findings, explanation->count, sizeof *findings, by_start);
    for (int kind = 0; kind < EVENT_KINDS; kind++)
        if (events[kind].count)
            writer.origin_ns = MIN(writer.origin_ns, events[kind].items->event.start_ns);

    fputs("{\"displayTimeUnit\":\"ns\",\"traceEvents\":[", out);
    for (int track = OFF_CPU; track < FIRST_LANE; track++)
        name_track(&writer, track, track_names[track]);
    for (int kind = 0; kind < HP_EVENT_PROGRESS; kind++) {
        for (size_t i = 0; i < events[kind].count; i++) {
            const struct hp_event *event = &events[kind].items[i].event;
            emit_span(&writer, (int)kinds[kind].track, kinds[kind].name, event->start_ns,
                      event->end_ns, event->name);
        }
    }
    emit_findings(&writer, run, findings, explanation->count);
    fputs("\n]}\n", out);
    free(findings);
}
