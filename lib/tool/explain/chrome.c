/* The JSON that ui.perfetto.dev and chrome://tracing open. Times are microseconds from the start.
 */
#include "tool/explain/chrome.h"
#include "tool/common/lists.h"

#define FIRST_LANE 1
#define MAX_LANES 64

/* Each thread has these, after the lanes of the requests. */
enum track {
    OFF_CPU,
    FAULTS,
    INTERRUPTS,
    LOOP,
    LOSSES,
    TRACKS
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
                      segments[i].end_ns,
                      segments[i].stage == finding->stage.stage ? describe_function(finding).text
                                                                : "");
    }
}

static void emit_thread(struct writer *writer, const struct thread *thread, int first_track)
{
    static const char *const track_names[TRACKS] = {"off the CPU", "page faults", "interrupts",
                                                    "the loop", "lost events"};
    static const struct {
        const char *name;
        enum track track;
    } kinds[EVENT_KINDS] = {{"preempted", OFF_CPU},
                            {"blocked", OFF_CPU},
                            {"throttled", OFF_CPU},
                            {"page fault", FAULTS},
                            {"interrupt", INTERRUPTS},
                            {"stall", LOOP},
                            {"busy", LOOP},
                            {"lost", LOSSES},
                            [HP_EVENT_OMITTED] = {"short events omitted", LOSSES}};
    for (int track = 0; track < TRACKS; track++) {
        char name[64];
        snprintf(name, sizeof name, thread->number ? "%s, thread %u" : "%s", track_names[track],
                 thread_id_of(thread->number));
        name_track(writer, first_track + track, name);
    }
    for (int kind = 0; kind < EVENT_KINDS; kind++) {
        for (size_t i = 0; kinds[kind].name && i < thread->kinds[kind].count; i++) {
            const struct hp_event *event = &thread->kinds[kind].items[i];
            emit_span(writer, first_track + (int)kinds[kind].track, kinds[kind].name,
                      event->start_ns, event->end_ns, event->name);
        }
    }
}

void write_chrome_trace(FILE *out, const struct explanation *explanation, const struct run *run)
{
    const struct recording *recording = &run->recording;
    struct writer writer = {.out = out, .origin_ns = UINT64_MAX};
    struct finding *findings = allocated(calloc(explanation->count + 1, sizeof *findings));
    for (size_t i = 0; i < explanation->count; i++) {
        findings[i] = explanation->findings[i];
        writer.origin_ns = MIN(writer.origin_ns, findings[i].request->start_ns);
    }
    qsort(findings, explanation->count, sizeof *findings, by_start);
    for (size_t i = 0; i < recording->thread_count; i++) {
        const struct events *kinds = recording->threads[i].kinds;
        for (int kind = 0; kind < EVENT_KINDS; kind++)
            if (kinds[kind].count)
                writer.origin_ns = MIN(writer.origin_ns, kinds[kind].items->start_ns);
    }

    fputs("{\"displayTimeUnit\":\"ns\",\"traceEvents\":[", out);
    for (size_t i = 0; i < recording->thread_count; i++)
        emit_thread(&writer, &recording->threads[i], FIRST_LANE + MAX_LANES + (int)i * TRACKS);
    emit_findings(&writer, run, findings, explanation->count);
    fputs("\n]}\n", out);
    free(findings);
}
