#include "tool/common/evidence.h"
#include "tool/common/lists.h"

/* A sample of a switch or a fault is taken a moment before or after its event begins. */
#define NEAR_NS 50000
#define MOST_VOTES 32

/* A major fault sleeps too, and its event holds the sleep; so it comes first and wins a tie. */
struct hold held_by_kernel(const struct thread *thread, struct delay delay)
{
    static const struct {
        enum hp_event_kind kind;
        enum cause cause;
    } suspects[] = {{HP_EVENT_PAGE_FAULT, PAGE_FAULT},
                    {HP_EVENT_THROTTLED, THROTTLED},
                    {HP_EVENT_PREEMPTED, PREEMPTED},
                    {HP_EVENT_BLOCKED, BLOCKED},
                    {HP_EVENT_INTERRUPT, INTERRUPT}};
    const struct hold none = {.cause = UNEXPLAINED};
    struct hold most = none;
    for (size_t i = 0; i < sizeof suspects / sizeof *suspects; i++) {
        struct overlap overlap = thread_overlap(thread, suspects[i].kind, delay.window);
        if (overlap.total_ns > most.cause_ns)
            most = (struct hold){suspects[i].cause, overlap.total_ns, overlap.longest};
    }
    bool explains =
        most.cause_ns >= delay.excess_ns / 4 || most.cause_ns + UNSEEN_NS >= delay.excess_ns;
    return explains ? most : none;
}

struct hold held_by_loop(const struct thread *thread, struct delay delay)
{
    struct overlap busy = thread_overlap(thread, HP_EVENT_BUSY, delay.window);
    struct overlap stall = thread_overlap(thread, HP_EVENT_STALL, delay.window);
    struct overlap most = busy.total_ns > stall.total_ns ? busy : stall;
    if (!most.longest || busy.total_ns + stall.total_ns < delay.excess_ns / 2)
        return (struct hold){.cause = UNEXPLAINED};
    return (struct hold){ON_CPU, most.total_ns, most.longest};
}

/* Whether what was lost, or omitted under this kind, could be half of the delay. */
static bool may_hide(const struct thread *thread, enum hp_event_kind kind, struct delay delay)
{
    const struct spans *omitted = &thread->kinds[kind].spans;
    uint64_t most_ns = 0;
    for (size_t i = spans_after(omitted, delay.window.start_ns);
         i < omitted->count && omitted->items[i].start_ns < delay.window.end_ns; i++) {
        const struct hp_event *event = omitted->items[i].owner;
        uint64_t shared_ns = MIN(omitted->items[i].end_ns, delay.window.end_ns) -
                             MAX(omitted->items[i].start_ns, delay.window.start_ns);
        most_ns += MIN(shared_ns, shared_ns / OMITTED_SHARE + event->detail);
    }
    return most_ns > delay.excess_ns / 2 ||
           thread_overlap(thread, HP_EVENT_LOST, delay.window).total_ns;
}

bool was_watched(const struct thread *thread, struct delay delay)
{
    return thread && thread->recorded & HP_RECORDED_THREAD &&
           thread_overlap(thread, HP_EVENT_PROGRESS, delay.window).total_ns >=
               delay.window.end_ns - delay.window.start_ns &&
           !may_hide(thread, HP_EVENT_OMITTED, delay);
}

bool was_polling(const struct thread *thread, struct delay delay)
{
    const struct hp_event *progress =
        thread_overlap(thread, HP_EVENT_PROGRESS, delay.window).longest;
    return progress && progress->detail && delay.excess_ns >= thread->long_ns &&
           !held_by_loop(thread, delay).event && !may_hide(thread, HP_EVENT_OMITTED_TURNS, delay);
}

static uint64_t distance_ns(const struct sample *sample, uint64_t time_ns)
{
    return MAX(sample->time_ns, time_ns) - MIN(sample->time_ns, time_ns);
}

struct samples samples_of(const struct thread *thread, struct hold hold, struct window window)
{
    if (hold.cause == ON_CPU)
        return thread_samples(thread, BY_CLOCK, window);
    if (!hold.event || hold.cause == INTERRUPT)
        return (struct samples){0};
    /* Many short faults can be the cause, and then the longest of them stands for nothing. */
    uint64_t start_ns = hold.event->start_ns;
    if (hold.cause == PAGE_FAULT && hold.event->end_ns - start_ns < hold.cause_ns / 2)
        return thread_samples(thread, BY_FAULT, window);
    struct samples near =
        thread_samples(thread, hold.cause == PAGE_FAULT ? BY_FAULT : BY_SWITCH,
                       (struct window){start_ns - MIN(start_ns, NEAR_NS), start_ns + NEAR_NS});
    for (; near.count > 1 &&
           distance_ns(near.items + 1, start_ns) <= distance_ns(near.items, start_ns);
         near.count--)
        near.items++;
    return (struct samples){near.items, MIN(near.count, 1)};
}

const struct call_stack *commonest_stack(struct stacks *stacks, struct samples samples)
{
    struct candidate {
        const struct call_stack *stack;
        size_t votes;
    } candidates[MOST_VOTES], best = {0};
    size_t count = 0;
    for (size_t i = 0; i < samples.count; i += samples.count / MOST_VOTES + 1) {
        const struct call_stack *stack = stacks_unwind(stacks, &samples.items[i]);
        if (!stack->own)
            continue;
        size_t at = 0;
        while (at < count && candidates[at].stack->own->function != stack->own->function)
            at++;
        if (at == count)
            candidates[count++] = (struct candidate){stack, 0};
        if (++candidates[at].votes > best.votes)
            best = candidates[at];
    }
    return best.stack;
}
