/* explain's rules, on made-up runs in which the truth is known. Times are in microseconds. */
#include "test.h"

#include "tool/common/causes.h"
#include "tool/common/lists.h"

#define US UINT64_C(1000)

static struct run run;
static struct explanation explanation;

static void forget(void *unused)
{
    (void)unused;
    free(explanation.findings);
    run_free(&run);
    run = (struct run){0};
}

static void add_event(enum hp_event_kind kind, uint64_t start, uint64_t end, const char *name)
{
    struct events *events = &run.recording.kinds[kind];
    struct reaching_event item = {{start * US, end * US, 1, kind, "", 0}, end * US};
    snprintf(item.event.name, sizeof item.event.name, "%s", name);
    APPEND(events->items, events->count, item);
}

struct delays {
    uint64_t lateness, link, rx, decide, back;
    bool unstamped, untraced;
};

/* Each stage takes 1 us, and its delay. */
static void add_request(uint64_t id, uint64_t due, struct delays delays)
{
    uint64_t sent = due + 1 + delays.lateness, arrived = sent + 1 + delays.link;
    uint64_t taken = arrived + 1 + delays.rx, decided = taken + 1 + delays.decide;
    const struct hp_trace_record outer = {
        .id = id,
        .foreign = 7,
        .marks_ns = {due * US, sent * US, (decided + 1 + delays.back) * US}};
    const struct hp_trace_record inner = {
        .id = id,
        .foreign = !delays.unstamped,
        .marks_ns = {delays.unstamped ? 0 : arrived * US, taken * US, decided * US}};
    APPEND(run.traces[0].records, run.traces[0].count, outer);
    if (!delays.untraced)
        APPEND(run.traces[1].records, run.traces[1].count, inner);
}

/* The quick requests have the ids that the slow ones will have, as an earlier generation's would.
 */
static void start(void)
{
    run = (struct run){
        .trace_count = 2,
        .traces = {{.marks = {3, {"due", "lateness", "return"}}},
                   {.marks = {3, {"link", "rx", "decide"}}}},
        .recording = {.exists = true, .recorded = HP_RECORDED_THREAD, .long_ns = 10 * US}};
    explanation.findings = NULL;
    at_test_end(forget, NULL);
    for (uint64_t id = 1; id <= 99; id++)
        add_request(id, 1000 * id, (struct delays){0});
    add_event(HP_EVENT_PROGRESS, 1, 200000, "");
}

static void explain(void)
{
    run_join(&run, NULL);
    assert_ptr_equal(run.outer, &run.traces[0]);
    explain_run(&explanation, &run, 20 * US);
}

static const struct finding *expect(uint64_t id, const char *stage, enum cause cause,
                                    const char *words)
{
    const struct finding *finding = explanation.findings;
    while (finding < explanation.findings + explanation.count &&
           record_of(finding->request)->id != id)
        finding++;
    assert_true(finding < explanation.findings + explanation.count);
    assert_string_equal(cause_names[finding->cause], cause_names[cause]);
    assert_string_equal(finding->stage.name, stage);
    const struct sentence sentence = describe_finding(finding);
    assert_contains(sentence.text, words);
    return finding;
}

TEST(each_kernel_event_is_blamed_for_the_stage_that_it_lies_in)
{
    start();
    add_request(1, 101000, (struct delays){.rx = 500});
    add_event(HP_EVENT_PREEMPTED, 100900, 101502, "rival");
    add_request(2, 102000, (struct delays){.decide = 300});
    add_event(HP_EVENT_PAGE_FAULT, 102003, 102303, "major");
    add_event(HP_EVENT_BLOCKED, 102010, 102300, "");
    add_request(3, 103000, (struct delays){.decide = 300});
    add_event(HP_EVENT_BLOCKED, 103010, 103300, "");
    add_request(4, 104000, (struct delays){.link = 400, .unstamped = true});
    add_event(HP_EVENT_THROTTLED, 103900, 104400, "");
    add_request(5, 105000, (struct delays){.decide = 18});
    add_event(HP_EVENT_INTERRUPT, 105010, 105012, "timer");
    explain();
    assert_int_equal(explanation.count, 5);
    expect(1, "rx", PREEMPTED, "by rival (1); 500 us on the run queue");
    expect(2, "decide", PAGE_FAULT, "major");
    expect(3, "decide", BLOCKED, "290 us");
    expect(4, "link+rx", THROTTLED, "");
    expect(5, "decide", INTERRUPT, "timer");
}

TEST(an_event_too_short_or_in_another_stage_is_not_blamed)
{
    start();
    add_request(1, 101000, (struct delays){.decide = 500});
    add_event(HP_EVENT_INTERRUPT, 101100, 101105, "timer");
    add_request(2, 102000, (struct delays){.lateness = 500});
    add_event(HP_EVENT_PREEMPTED, 102000, 102400, "");
    add_request(3, 103000, (struct delays){.link = 500});
    add_event(HP_EVENT_PREEMPTED, 103000, 103400, "");
    add_request(4, 104000, (struct delays){.back = 500});
    explain();
    expect(1, "decide", ON_CPU, "");
    expect(2, "lateness", OUTSIDE, "");
    expect(3, "link", OUTSIDE, "");
    expect(4, "return", OUTSIDE, "");
}

TEST(a_queue_names_the_first_request_and_its_cause)
{
    start();
    add_request(1, 101000, (struct delays){.decide = 500});
    add_event(HP_EVENT_PAGE_FAULT, 101003, 101500, "");
    add_request(2, 101100, (struct delays){.rx = 410});
    add_request(3, 101520, (struct delays){.rx = 80});
    add_event(HP_EVENT_BUSY, 101003, 101610, "");
    explain();
    expect(2, "rx", QUEUED, "behind 1, which was page_fault");
    expect(3, "rx", QUEUED, "behind 1, which was page_fault");
}

/* As on veth, where a thread can lose its CPU after its order has arrived, but within the send. */
TEST(a_request_that_was_quick_for_its_sender_does_not_hide_the_kernel_event_in_its_tail)
{
    start();
    add_request(1, 101000, (struct delays){0});
    run.traces[1].records[99].marks_ns[2] += 500 * US;
    add_event(HP_EVENT_PREEMPTED, 101006, 101500, "");
    add_request(2, 101100, (struct delays){.rx = 410});
    explain();
    assert_int_equal(explanation.count, 1);
    expect(2, "rx", PREEMPTED, "");
}

TEST(without_an_arrival_stamp_the_loop_tells_a_slow_link_from_its_own_stall)
{
    start();
    add_request(1, 101000, (struct delays){.link = 300, .unstamped = true});
    add_request(2, 102000, (struct delays){.link = 300, .unstamped = true});
    add_event(HP_EVENT_STALL, 101990, 102300, "");
    add_event(HP_EVENT_STALL, 103000, 103100, "");
    add_event(HP_EVENT_PREEMPTED, 103001, 103099, "");
    explain();
    expect(1, "link+rx", OUTSIDE, "");
    expect(2, "link+rx", ON_CPU, "stalled");
    assert_true(explanation.stalls == 1 && explanation.longest_stall_ns == 310 * US);
}

TEST(what_was_not_watched_is_unexplained_and_never_on_cpu)
{
    start();
    add_request(1, 101000, (struct delays){.decide = 300});
    add_event(HP_EVENT_LOST, 101100, 101200, "");
    add_request(2, 102000, (struct delays){.decide = 300, .untraced = true});
    add_request(3, 300000, (struct delays){.decide = 300});
    add_request(4, 301000, (struct delays){.rx = 300});
    explain();
    assert_int_equal(explanation.causes[UNEXPLAINED], 4);
    assert_int_equal(explanation.lost_events, 1);
}

TEST(an_event_of_another_boot_is_not_blamed)
{
    start();
    add_request(1, 101000, (struct delays){.decide = 300});
    add_event(HP_EVENT_BLOCKED, 101010, 101300, "");
    run.recording.kinds[HP_EVENT_BLOCKED].items->event.wall_offset_ns = 60000000000;
    explain();
    expect(1, "decide", ON_CPU, "");
}

TEST(two_instances_with_the_same_ids_are_not_taken_for_sender_and_server)
{
    start();
    run.traces[1].marks = run.traces[0].marks;
    run_join(&run, NULL);
    assert_null(run.outer);
}

TEST(the_stages_of_a_request_add_up_though_the_clocks_disagree)
{
    struct segment segments[MAX_STAGES];
    start();
    run.traces[1].records[5].marks_ns[0] -= 3 * US;
    run.traces[1].records[6].marks_ns[2] += 30 * US;
    explain();
    for (size_t i = 0; i < run.request_count; i++) {
        assert_int_equal(run_split(&run, &run.requests[i], segments), 5);
        uint64_t at_ns = run.requests[i].start_ns;
        for (int k = 0; k < 5; at_ns = segments[k++].end_ns)
            assert_true(segments[k].start_ns == at_ns && segments[k].end_ns >= at_ns);
        assert_int_equal(at_ns - run.requests[i].start_ns, run.requests[i].total_ns);
    }
}
