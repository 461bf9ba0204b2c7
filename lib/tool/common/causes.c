#include "tool/common/causes.h"
#include "tool/common/lists.h"

/* Entering and leaving the kernel, above all in a virtual machine, takes time that no event shows.
 */
#define UNSEEN_NS 20000

/* How far a search goes, so that a backlog of millions does not take the square of that. */
#define MAX_STEPS 4096

/* Monotonic time starts again with each boot, which moves its offset from wall time by over this.
 */
#define BOOT_NS UINT64_C(10000000000)

struct judge {
    const struct run *run;
    uint64_t usual_ns[MAX_STAGES];
    struct finding *findings; /* so far, in the order of service */
    size_t count;
};

struct overlap {
    uint64_t total_ns, longest_ns;
    const struct hp_event *longest;
};

static uint64_t shared_ns(uint64_t start_ns, uint64_t end_ns, const struct segment *window)
{
    start_ns = MAX(start_ns, window->start_ns);
    end_ns = MIN(end_ns, window->end_ns);
    return end_ns > start_ns ? end_ns - start_ns : 0;
}

static struct overlap overlap_of(const struct run *run, enum hp_event_kind kind,
                                 const struct segment *window)
{
    const struct events *events = &run->recording.kinds[kind];
    struct overlap overlap = {0};
    size_t low = 0;
    for (size_t high = events->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (events->items[middle].reach_ns <= window->start_ns)
            low = middle + 1;
        else
            high = middle;
    }
    for (size_t i = low; i < MIN(events->count, low + MAX_STEPS); i++) {
        const struct hp_event *event = &events->items[i].event;
        uint64_t ns = shared_ns(event->start_ns, event->end_ns, window);
        if (event->start_ns >= window->end_ns)
            break;
        if (event->wall_offset_ns - window->wall_offset_ns + BOOT_NS > 2 * BOOT_NS)
            continue;
        overlap.total_ns += ns;
        if (ns > overlap.longest_ns)
            overlap = (struct overlap){overlap.total_ns, ns, event};
    }
    return overlap;
}

/* A major fault sleeps too, and its event holds the sleep; so it comes first and wins a tie. */
static bool blame_kernel(const struct run *run, struct finding *finding, uint64_t excess_ns)
{
    static const struct {
        enum hp_event_kind kind;
        enum cause cause;
    } suspects[] = {{HP_EVENT_PAGE_FAULT, PAGE_FAULT},
                    {HP_EVENT_THROTTLED, THROTTLED},
                    {HP_EVENT_PREEMPTED, PREEMPTED},
                    {HP_EVENT_BLOCKED, BLOCKED},
                    {HP_EVENT_INTERRUPT, INTERRUPT}};
    struct overlap most = {0};
    enum cause cause = UNEXPLAINED;
    for (size_t i = 0; i < sizeof suspects / sizeof *suspects; i++) {
        struct overlap overlap = overlap_of(run, suspects[i].kind, &finding->stage);
        if (overlap.total_ns > most.total_ns) {
            most = overlap;
            cause = suspects[i].cause;
        }
    }
    if (!most.longest || (most.total_ns < excess_ns / 4 && most.total_ns + UNSEEN_NS < excess_ns))
        return false;
    finding->cause = cause;
    finding->cause_ns = most.total_ns;
    finding->event = most.longest;
    return true;
}

/* Returns how far the stage is above its usual time. */
static uint64_t choose_stage(const struct judge *judge, struct finding *finding)
{
    struct segment segments[MAX_STAGES];
    uint64_t most_ns = 0;
    size_t count = run_split(judge->run, finding->request, segments);
    for (const struct segment *segment = segments; segment < segments + count; segment++) {
        uint64_t ns = segment->end_ns - segment->start_ns;
        ns -= MIN(ns, judge->usual_ns[segment->stage]);
        if (ns > most_ns || segment == segments) {
            finding->stage = *segment;
            most_ns = ns;
        }
    }
    return most_ns;
}

/* The earlier request that the thread spent longest on during the stage, if they took half of it.
 */
static const struct request *find_ahead(const struct judge *judge, struct finding *finding,
                                        uint64_t excess_ns)
{
    const struct request *ahead = NULL;
    struct segment rest = finding->stage;
    uint64_t total_ns = 0, longest_ns = 0;
    size_t at = (size_t)(finding->request - judge->run->requests);
    for (size_t step = 1; step <= MIN(at, MAX_STEPS); step++) {
        const struct request *earlier = finding->request - step;
        if (!earlier->inner)
            continue;
        uint64_t start_ns = first_stamp_ns(earlier->inner, false);
        uint64_t end_ns = last_stamp_ns(earlier->inner, false);
        if (end_ns <= finding->stage.start_ns)
            break;
        total_ns += shared_ns(start_ns, end_ns, &rest);
        rest.end_ns = MIN(rest.end_ns, start_ns);
        if (shared_ns(start_ns, end_ns, &finding->stage) > longest_ns) {
            longest_ns = shared_ns(start_ns, end_ns, &finding->stage);
            ahead = earlier;
        }
    }
    finding->cause_ns = total_ns;
    return total_ns > excess_ns / 2 ? ahead : NULL;
}

/* NULL unless the request was slow, with the cause in the serving thread. */
static const struct finding *finding_on(const struct judge *judge, const struct request *request)
{
    size_t at = request ? judge->count : 0;
    while (at && judge->findings[at - 1].request > request)
        at--;
    const struct finding *finding = at ? &judge->findings[at - 1] : NULL;
    return finding && finding->request == request && finding->cause != OUTSIDE ? finding : NULL;
}

static void queue_behind(struct finding *finding, const struct finding *ahead)
{
    finding->cause = QUEUED;
    finding->behind = ahead->cause == QUEUED ? ahead->behind : ahead->request;
    finding->behind_cause = ahead->cause == QUEUED ? ahead->behind_cause : ahead->cause;
}

/* Whether an event in this time would have been seen. */
static bool was_watched(const struct run *run, const struct segment *window)
{
    return run->recording.recorded & HP_RECORDED_THREAD &&
           !overlap_of(run, HP_EVENT_LOST, window).total_ns &&
           overlap_of(run, HP_EVENT_PROGRESS, window).total_ns >= window->end_ns - window->start_ns;
}

/* No kernel event explains why the request was not picked up, so look at the loop's stalls. */
static void blame_loop(const struct judge *judge, struct finding *finding, uint64_t excess_ns)
{
    const struct run *run = judge->run;
    const struct finding *last = judge->count ? &judge->findings[judge->count - 1] : NULL;
    struct overlap busy = overlap_of(run, HP_EVENT_BUSY, &finding->stage);
    struct overlap stall = overlap_of(run, HP_EVENT_STALL, &finding->stage);
    struct overlap most = busy.total_ns > stall.total_ns ? busy : stall;
    const struct hp_event *progress = overlap_of(run, HP_EVENT_PROGRESS, &finding->stage).longest;
    bool was_away = most.longest && busy.total_ns + stall.total_ns >= excess_ns / 2;
    bool follows = last && last->request->inner && last->cause != OUTSIDE &&
                   last_stamp_ns(last->request->inner, false) >
                       (was_away && most.longest == busy.longest ? busy.longest->start_ns
                                                                 : finding->stage.start_ns);
    finding->cause_ns = most.total_ns;
    if (follows && (!was_away || most.longest == busy.longest)) {
        queue_behind(finding, last);
    } else if (was_away && was_watched(run, &finding->stage)) {
        finding->cause = ON_CPU;
        finding->event = most.longest;
    } else if (!was_away && progress && progress->detail && excess_ns >= run->recording.long_ns &&
               !overlap_of(run, HP_EVENT_LOST, &finding->stage).total_ns) {
        /* The loop was polling all along, so the request had not come. */
        finding->cause = OUTSIDE;
    }
}

static struct finding examine(const struct judge *judge, const struct request *request)
{
    struct finding finding = {.request = request, .cause = UNEXPLAINED, .stage.place = UNSEEN};
    uint64_t excess_ns = choose_stage(judge, &finding);
    enum place place = finding.stage.place;
    if (place == ELSEWHERE)
        finding.cause = OUTSIDE;
    if (place == ELSEWHERE || place == UNSEEN)
        return finding;

    const struct request *ahead = find_ahead(judge, &finding, excess_ns);
    const struct finding *slow = finding_on(judge, ahead);
    if (slow)
        queue_behind(&finding, slow);
    else if (blame_kernel(judge->run, &finding, excess_ns))
        return finding;
    else if (ahead && was_watched(judge->run, &finding.stage))
        queue_behind(&finding, &(struct finding){.request = ahead, .cause = ON_CPU});
    else if (place == WAITING)
        blame_loop(judge, &finding, excess_ns);
    else if (was_watched(judge->run, &finding.stage))
        finding.cause = ON_CPU;
    return finding;
}

/* The medians, of a sample where the run is long. */
static void find_usual(struct judge *judge)
{
    const struct run *run = judge->run;
    uint64_t *values[MAX_STAGES] = {0};
    size_t counts[MAX_STAGES] = {0};
    for (size_t i = 0; i < run->request_count; i += run->request_count / 100000 + 1) {
        struct segment segments[MAX_STAGES];
        size_t count = run_split(run, &run->requests[i], segments);
        for (const struct segment *segment = segments; segment < segments + count; segment++)
            APPEND(values[segment->stage], counts[segment->stage],
                   segment->end_ns - segment->start_ns);
    }
    for (unsigned stage = 0; stage < MAX_STAGES; stage++) {
        judge->usual_ns[stage] = rank_of(values[stage], counts[stage], 500);
        free(values[stage]);
    }
}

static uint64_t p99_of(const struct run *run)
{
    uint64_t *totals = allocated(calloc(run->request_count + 1, sizeof *totals));
    for (size_t i = 0; i < run->request_count; i++)
        totals[i] = run->requests[i].total_ns;
    uint64_t p99 = rank_of(totals, run->request_count, 990);
    free(totals);
    return p99;
}

static void count_events(struct explanation *explanation, const struct run *run)
{
    const struct events *kinds = run->recording.kinds;
    explanation->lost_events = run->recording.damaged;
    for (size_t i = 0; i < kinds[HP_EVENT_LOST].count; i++)
        explanation->lost_events += MAX(1, kinds[HP_EVENT_LOST].items[i].event.detail);
    for (size_t i = 0; i < kinds[HP_EVENT_PROGRESS].count; i++)
        explanation->idle_ns += kinds[HP_EVENT_PROGRESS].items[i].event.detail;
    for (size_t i = 0; i < kinds[HP_EVENT_STALL].count; i++) {
        const struct hp_event *event = &kinds[HP_EVENT_STALL].items[i].event;
        struct finding finding = {.stage = {.start_ns = event->start_ns,
                                            .end_ns = event->end_ns,
                                            .wall_offset_ns = event->wall_offset_ns}};
        uint64_t stall_ns = event->end_ns - event->start_ns;
        if (blame_kernel(run, &finding, stall_ns))
            continue;
        explanation->stalls++;
        explanation->stalls_over_threshold += stall_ns > explanation->threshold_ns;
        explanation->longest_stall_ns = MAX(explanation->longest_stall_ns, stall_ns);
    }
}

static int slowest_first(const void *a, const void *b)
{
    return COMPARE(((const struct finding *)b)->request->total_ns,
                   ((const struct finding *)a)->request->total_ns);
}

void explain_run(struct explanation *explanation, const struct run *run, uint64_t threshold_ns)
{
    struct judge judge = {.run = run};
    *explanation = (struct explanation){.threshold_ns = threshold_ns == UINT64_MAX ? p99_of(run)
                                                                                   : threshold_ns};
    find_usual(&judge);
    for (size_t i = 0; i < run->request_count; i++) {
        if (run->requests[i].total_ns <= explanation->threshold_ns)
            continue;
        const struct finding finding = examine(&judge, &run->requests[i]);
        APPEND(judge.findings, judge.count, finding);
        explanation->causes[finding.cause]++;
    }
    if (judge.count)
        qsort(judge.findings, judge.count, sizeof *judge.findings, slowest_first);
    explanation->findings = judge.findings;
    explanation->count = judge.count;
    count_events(explanation, run);
}
