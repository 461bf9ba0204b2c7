#include "tool/common/causes.h"
#include "tool/common/lists.h"

/* The requests that one thread served. A visit is from its first mark on a request to its last,
 * before another thread's.
 */
struct server {
    const struct thread *thread;
    struct spans visits;  /* by rising end */
    size_t last;          /* 1 + the index of its latest finding, or 0 */
    uint64_t last_end_ns; /* when it was done with that request */
};

struct judge {
    const struct run *run;
    uint64_t usual_ns[MAX_STAGES];
    struct server *servers;   /* one for each recorded thread, and the last for all others */
    struct finding *findings; /* so far, in the order of service */
    size_t count;
    uint32_t *finding_of; /* for each request, 1 + the index of its finding, or 0 */
};

/* A slow request's worst stage, with the thread whose mark ends it. */
struct inquiry {
    const struct judge *judge;
    struct finding *finding;
    struct delay delay;
    struct server *server;
    uint64_t visit_end_ns;
};

static struct server *server_of(const struct judge *judge, const struct request *request,
                                uint32_t number)
{
    const struct recording *recording = &judge->run->recording;
    const struct thread *thread =
        recording_thread(recording, number, request->inner->wall_offset_ns);
    return &judge
                ->servers[thread ? (size_t)(thread - recording->threads) : recording->thread_count];
}

/* Moves *mark past the visit that it is in, and returns the visit's last stamp, or 0. */
static uint64_t end_visit(const struct hp_trace_record *record, unsigned *mark)
{
    uint64_t end_ns = 0;
    for (uint32_t thread = record->threads[*mark]; *mark < HP_TRACE_MAX_MARKS; ++*mark) {
        if (!record->marks_ns[*mark] || record->foreign >> *mark & 1)
            continue;
        if (record->threads[*mark] != thread)
            break;
        end_ns = MAX(end_ns, record->marks_ns[*mark]);
    }
    return end_ns;
}

static int by_end(const void *a, const void *b)
{
    return COMPARE(((const struct span *)a)->end_ns, ((const struct span *)b)->end_ns);
}

static void find_visits(struct judge *judge)
{
    const struct run *run = judge->run;
    size_t count = run->recording.thread_count;
    judge->servers = allocated(calloc(count + 1, sizeof *judge->servers));
    for (size_t i = 0; i < run->request_count; i++) {
        const struct request *request = &run->requests[i];
        const struct hp_trace_record *record = request->inner;
        for (unsigned mark = 0; record && mark < HP_TRACE_MAX_MARKS;) {
            uint64_t start_ns = record->marks_ns[mark];
            if (!start_ns || record->foreign >> mark & 1) {
                mark++;
                continue;
            }
            struct spans *visits = &server_of(judge, request, record->threads[mark])->visits;
            const struct span visit = {start_ns, end_visit(record, &mark), request, 0};
            APPEND(visits->items, visits->count, visit);
        }
    }
    for (size_t i = 0; i <= count; i++) {
        struct server *server = &judge->servers[i];
        server->thread = i < count ? &run->recording.threads[i] : NULL;
        SORT(server->visits.items, server->visits.count, by_end);
        spans_index(&server->visits);
    }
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

/* When the thread was done with the request before this one, or 0. */
static uint64_t free_from_ns(const struct inquiry *inquiry)
{
    const struct spans *visits = &inquiry->server->visits;
    size_t own = spans_after(visits, inquiry->visit_end_ns - 1);
    return own ? visits->items[own - 1].end_ns : 0;
}

/* The earlier request that the thread spent longest on during the stage, if they took half of it.
 */
static const struct request *find_ahead(const struct inquiry *inquiry)
{
    struct window window = inquiry->delay.window;
    window.end_ns = MIN(window.end_ns, free_from_ns(inquiry));
    struct overlap overlap = spans_overlap(&inquiry->server->visits, window);
    return overlap.total_ns > inquiry->delay.excess_ns / 2 ? overlap.longest : NULL;
}

/* NULL unless the request was slow, with the cause in this thread. */
static const struct finding *finding_on(const struct inquiry *inquiry,
                                        const struct request *request)
{
    const struct judge *judge = inquiry->judge;
    size_t place = request ? judge->finding_of[request - judge->run->requests] : 0;
    const struct finding *finding = place ? &judge->findings[place - 1] : NULL;
    return finding && finding->cause != OUTSIDE && finding->thread == inquiry->finding->thread
               ? finding
               : NULL;
}

/* The thread's latest slow request, if it was not done with that by this time. */
static const struct finding *slow_until(const struct inquiry *inquiry, uint64_t time_ns)
{
    const struct server *server = inquiry->server;
    return server->last && server->last_end_ns > time_ns
               ? finding_on(inquiry, inquiry->judge->findings[server->last - 1].request)
               : NULL;
}

static void blame(const struct inquiry *inquiry, const struct thread *thread, struct hold hold)
{
    struct finding *finding = inquiry->finding;
    finding->cause = hold.cause;
    finding->hold = hold;
    if (!thread)
        return;
    finding->thread = thread->number;
    finding->samples = samples_of(thread, hold, inquiry->delay.window);
    finding->stack = commonest_stack(inquiry->judge->run->recording.stacks, finding->samples);
}

/* ahead is NULL if the thread was held between two requests. */
static void queue_for(const struct inquiry *inquiry, const struct request *ahead, struct hold hold)
{
    blame(inquiry, inquiry->server->thread, hold);
    inquiry->finding->cause = QUEUED;
    inquiry->finding->behind = ahead;
}

static void queue_behind(struct finding *finding, const struct finding *ahead)
{
    finding->cause = QUEUED;
    finding->behind = ahead->cause == QUEUED ? ahead->behind : ahead->request;
    finding->hold = ahead->hold;
    finding->samples = ahead->samples;
    finding->stack = ahead->stack;
}

static const struct hold running = {.cause = ON_CPU};

/* No kernel event explains why the request was not picked up, so look at the loop's stalls. */
static void examine_loop(const struct inquiry *inquiry)
{
    const struct thread *thread = inquiry->server->thread;
    struct hold loop = held_by_loop(thread, inquiry->delay);
    bool was_busy = loop.event && loop.event->kind == HP_EVENT_BUSY;
    const struct finding *last =
        slow_until(inquiry, was_busy ? loop.event->start_ns : inquiry->delay.window.start_ns);
    if (last && (!loop.event || was_busy))
        queue_behind(inquiry->finding, last);
    else if (loop.event && was_watched(thread, inquiry->delay))
        blame(inquiry, thread, loop);
    else if (was_polling(thread, inquiry->delay))
        inquiry->finding->cause = OUTSIDE; /* so the request had not come */
}

static void examine_own_stage(const struct inquiry *inquiry)
{
    const struct thread *thread = inquiry->server->thread;
    bool is_waiting = inquiry->finding->stage.place == WAITING;
    /* Threads without a recorder have one number, so this stage may be any one's. */
    if (!is_waiting && inquiry->finding->thread == HP_THREAD_UNRECORDED)
        return;
    const struct request *ahead = find_ahead(inquiry);
    const struct finding *slow = finding_on(inquiry, ahead);
    if (slow) {
        queue_behind(inquiry->finding, slow);
        return;
    }
    struct hold kernel = held_by_kernel(thread, inquiry->delay);
    bool is_watched = was_watched(thread, inquiry->delay);
    if (kernel.event)
        blame(inquiry, thread, kernel);
    else if (ahead && is_watched)
        queue_for(inquiry, ahead, running);
    else if (is_waiting)
        examine_loop(inquiry);
    /* A thread that was polling was not at work on it: it set the marks from another's stamps. */
    else if (is_watched && (inquiry->delay.excess_ns < 2 * thread->long_ns ||
                            !was_polling(thread, inquiry->delay)))
        blame(inquiry, thread, running);
}

/* No mark says when the request went into the ring, but the giver's events and next mark may. */
struct giving {
    struct hold hold; /* an event that held the giver until just before the pick-up, if any */
    bool was_early;   /* it had gone on to something else in the first half of the delay */
};

static struct giving examine_giver(const struct server *giver, struct delay delay)
{
    size_t next = spans_after(&giver->visits, delay.window.start_ns);
    uint64_t next_ns = next < giver->visits.count ? giver->visits.items[next].start_ns : UINT64_MAX;
    struct hold hold = held_by_kernel(giver->thread, delay);
    uint64_t end_ns = hold.event ? hold.event->end_ns : 0;
    if (hold.event && end_ns <= MIN(next_ns, delay.window.end_ns) &&
        delay.window.end_ns - end_ns <= UNSEEN_NS + delay.excess_ns / 4)
        return (struct giving){hold, false};
    /* A giver that sleeps on past the pick-up had let go before. */
    return (struct giving){.was_early = next_ns < delay.window.start_ns + delay.excess_ns / 2 ||
                                        end_ns > MIN(next_ns, delay.window.end_ns) ||
                                        was_polling(giver->thread, delay)};
}

/* The taker's first mark may come after some work on the request. What began to hold it only once
 * it was free to take the request is that work, if it sets no later mark, or if its loop was idle
 * until then.
 */
static void blame_taker(const struct inquiry *inquiry, struct hold hold)
{
    struct window window = inquiry->delay.window;
    uint64_t free_ns = free_from_ns(inquiry);
    bool is_last_mark = inquiry->visit_end_ns <= window.end_ns, is_own;
    if (!hold.event)
        is_own = is_last_mark && free_ns <= window.start_ns + inquiry->delay.excess_ns / 2;
    else if (hold.event->kind == HP_EVENT_BUSY)
        is_own = hold.event->start_ns >= free_ns &&
                 hold.event->start_ns + inquiry->server->thread->long_ns >= window.start_ns;
    else
        is_own = is_last_mark && hold.event->kind != HP_EVENT_STALL &&
                 hold.event->start_ns >= MAX(window.start_ns, free_ns);
    if (is_own)
        blame(inquiry, inquiry->server->thread, hold);
    else
        queue_for(inquiry, NULL, hold);
}

static void examine_hand_over(const struct inquiry *inquiry)
{
    const struct delay delay = inquiry->delay;
    const struct server *taker = inquiry->server;
    const struct request *ahead = find_ahead(inquiry);
    const struct finding *slow = finding_on(inquiry, ahead);
    if (slow ||
        (!ahead && (slow = slow_until(inquiry, delay.window.start_ns + delay.excess_ns / 2)))) {
        queue_behind(inquiry->finding, slow);
        return;
    }
    const struct server *giver =
        server_of(inquiry->judge, inquiry->finding->request, inquiry->finding->stage.giver);
    const struct giving giving = examine_giver(giver, delay);
    bool is_watched = was_watched(taker->thread, delay);
    struct hold hold = held_by_kernel(taker->thread, delay);
    if (!hold.event && is_watched)
        hold = held_by_loop(taker->thread, delay);

    /* A taker that sleeps whenever its ring is empty may only have been waiting for the giver. */
    bool may_have_waited = hold.cause == BLOCKED && !giving.was_early &&
                           4 * taker->thread->kinds[HP_EVENT_BLOCKED].count >= taker->visits.count;
    if (ahead)
        queue_for(inquiry, ahead, hold.event || !is_watched ? hold : running);
    else if (hold.event && !may_have_waited)
        blame_taker(inquiry, hold);
    else if (is_watched && giving.hold.event)
        blame(inquiry, giver->thread, giving.hold);
    else if (is_watched && giving.was_early && !was_polling(taker->thread, delay))
        blame_taker(inquiry, running);
    else if (!giving.was_early && was_watched(giver->thread, delay) &&
             !held_by_kernel(giver->thread, delay).event &&
             (was_polling(taker->thread, delay) ||
              (may_have_waited && held_by_loop(giver->thread, delay).event)))
        blame(inquiry, giver->thread, running);
    else if (taker->thread && !giver->thread)
        inquiry->finding->thread = inquiry->finding->stage.giver;
}

static void examine(struct judge *judge, const struct request *request)
{
    struct finding finding = {
        .request = request, .cause = UNEXPLAINED, .hold.cause = UNEXPLAINED, .stage.place = UNSEEN};
    struct inquiry inquiry = {judge, &finding, .delay.excess_ns = choose_stage(judge, &finding)};
    enum place place = finding.stage.place;
    if (place == ELSEWHERE) {
        finding.cause = OUTSIDE;
    } else if (place != UNSEEN) {
        unsigned mark = finding.stage.stage;
        finding.thread = finding.stage.thread;
        inquiry.delay.window = (struct window){finding.stage.start_ns, finding.stage.end_ns};
        inquiry.server = server_of(judge, request, finding.thread);
        inquiry.visit_end_ns = end_visit(request->inner, &mark);
        inquiry.visit_end_ns += !inquiry.visit_end_ns; /* all its stamps are foreign */
        (place == HANDED_OVER ? examine_hand_over : examine_own_stage)(&inquiry);
        inquiry.server->last = judge->count + 1;
        inquiry.server->last_end_ns = inquiry.visit_end_ns;
    }
    APPEND(judge->findings, judge->count, finding);
    judge->finding_of[request - judge->run->requests] = (uint32_t)judge->count;
}

/* The medians, of a sample where the run is long. In a backlog the median itself can be slow. */
static void find_usual(struct judge *judge, uint64_t threshold_ns)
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
        judge->usual_ns[stage] = MIN(judge->usual_ns[stage], threshold_ns);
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

static void count_events(struct explanation *explanation, const struct thread *thread)
{
    const struct events *kinds = thread->kinds;
    for (size_t i = 0; i < kinds[HP_EVENT_LOST].count; i++)
        explanation->lost_events += MAX(1, kinds[HP_EVENT_LOST].items[i].detail);
    for (size_t i = 0; i < kinds[HP_EVENT_PROGRESS].count; i++)
        explanation->idle_ns += kinds[HP_EVENT_PROGRESS].items[i].detail;
    for (size_t i = 0; i < kinds[HP_EVENT_STALL].count; i++) {
        const struct hp_event *event = &kinds[HP_EVENT_STALL].items[i];
        uint64_t stall_ns = event->end_ns - event->start_ns;
        const struct delay delay = {{event->start_ns, event->end_ns}, stall_ns};
        const struct hp_event *omitted =
            thread_overlap(thread, HP_EVENT_OMITTED, delay.window).longest;
        if (held_by_kernel(thread, delay).event ||
            (omitted && omitted->detail + UNSEEN_NS >= stall_ns))
            continue;
        explanation->stalls++;
        explanation->stalls_over_threshold += stall_ns > explanation->threshold_ns;
        explanation->longest_stall_ns = MAX(explanation->longest_stall_ns, stall_ns);
    }
}

static void count_finding(struct explanation *explanation, const struct judge *judge,
                          const struct finding *finding)
{
    const struct segment *stage = &finding->stage;
    explanation->causes[finding->cause]++;
    explanation->unnamed_sleeps += finding->cause == BLOCKED && !finding->stack;
    if (finding->cause != UNEXPLAINED || stage->place == UNSEEN)
        return;
    const struct thread *thread = server_of(judge, finding->request, finding->thread)->thread;
    explanation->unrecorded += !thread;
    explanation->omitted +=
        thread_overlap(thread, HP_EVENT_OMITTED, (struct window){stage->start_ns, stage->end_ns})
            .total_ns > 0;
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
    find_usual(&judge, explanation->threshold_ns);
    find_visits(&judge);
    judge.finding_of = allocated(calloc(run->request_count + 1, sizeof *judge.finding_of));
    for (size_t i = 0; i < run->request_count; i++)
        if (run->requests[i].total_ns > explanation->threshold_ns)
            examine(&judge, &run->requests[i]);
    for (size_t i = 0; i < judge.count; i++)
        count_finding(explanation, &judge, &judge.findings[i]);
    SORT(judge.findings, judge.count, slowest_first);
    explanation->findings = judge.findings;
    explanation->count = judge.count;
    explanation->lost_events = run->recording.damaged;
    for (size_t i = 0; i <= run->recording.thread_count; i++) {
        if (judge.servers[i].thread)
            count_events(explanation, judge.servers[i].thread);
        spans_free(&judge.servers[i].visits);
    }
    free(judge.servers);
    free(judge.finding_of);
}
