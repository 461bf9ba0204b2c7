/* Holds a recorder's file to a rate. While half of the allowance is left, every event is written.
 * Below that, the less is left, the longer an event must be. Shorter ones that follow each other
 * closely are joined into one, and the rest are summed up as omitted.
 */
#include "base/bits.h"
#include "base/units.h"
#include "diag/recorder/recorder.h"

#define SAVED_S 64
#define DOUBLINGS 18 /* of the least length, from 1 us, as the second half is spent */
#define JOIN_NS 5000

void hp_priv_budget_init(struct budget *budget, uint64_t bytes_per_s, uint64_t now_ns)
{
    *budget = (struct budget){bytes_per_s, (int64_t)(SAVED_S * bytes_per_s), now_ns};
}

void hp_priv_budget_refill(struct budget *budget, uint64_t now_ns)
{
    uint64_t passed_ms = (now_ns - budget->filled_ns) / NS_PER_MS;
    int64_t most_bytes = (int64_t)(SAVED_S * budget->bytes_per_s);
    budget->filled_ns += passed_ms * NS_PER_MS;
    budget->left_bytes += (int64_t)(passed_ms * budget->bytes_per_s / 1000);
    if (budget->left_bytes > most_bytes)
        budget->left_bytes = most_bytes;
}

uint64_t hp_priv_budget_least_ns(const struct budget *budget)
{
    int64_t half_bytes = (int64_t)(SAVED_S / 2 * budget->bytes_per_s);
    if (budget->left_bytes >= half_bytes)
        return 0;
    if (budget->left_bytes <= 0)
        return UINT64_MAX;
    return UINT64_C(1000) << (half_bytes - budget->left_bytes) * DOUBLINGS / half_bytes;
}

static uint64_t length_of(const struct hp_event *event)
{
    return event->end_ns - event->start_ns;
}

static uint64_t gap_between(const struct hp_event *earlier, const struct hp_event *later)
{
    return later->start_ns - min_u64(later->start_ns, earlier->end_ns);
}

/* Writes the event, if there is one, and empties it. */
static void spend(struct hp_priv_recorder *self, struct hp_event *event)
{
    if (event->start_ns) {
        self->event_budget.left_bytes -= (int64_t)sizeof(union stored_record);
        hp_priv_recorder_write(self, event);
    }
    *event = (struct hp_event){0};
}

static void omit(struct hp_priv_recorder *self, struct brief_events *brief,
                 const struct hp_event *event, uint64_t least_ns)
{
    struct hp_event *omitted = &brief->omitted;
    uint64_t gap_ns = gap_between(omitted, event);
    /* A long gap among dense events is worth as much as a long event: there, none was hidden. */
    if (gap_ns >= least_ns && omitted->detail / 2 >= least_ns)
        spend(self, omitted);
    if (!omitted->start_ns) {
        *omitted = (struct hp_event){.start_ns = event->start_ns,
                                     .kind = brief == &self->brief_turns ? HP_EVENT_OMITTED_TURNS
                                                                         : HP_EVENT_OMITTED};
        brief->backlog_ns = 0;
    }
    brief->backlog_ns -= min_u64(brief->backlog_ns, gap_ns / OMITTED_SHARE);
    brief->backlog_ns += length_of(event) - length_of(event) / OMITTED_SHARE;
    omitted->detail = max_u64(omitted->detail, brief->backlog_ns);
    omitted->start_ns = min_u64(omitted->start_ns, event->start_ns);
    omitted->end_ns = max_u64(omitted->end_ns, event->end_ns);
}

static void end_joining(struct hp_priv_recorder *self, struct brief_events *brief)
{
    uint64_t least_ns = hp_priv_budget_least_ns(&self->event_budget);
    if (brief->joined.start_ns && length_of(&brief->joined) < least_ns) {
        omit(self, brief, &brief->joined, least_ns);
        brief->joined.start_ns = 0;
    }
    spend(self, &brief->joined);
}

static void add_loss(struct hp_priv_recorder *self, const struct hp_event *event, uint64_t least_ns)
{
    struct hp_event *loss = &self->loss;
    if (gap_between(loss, event) >= least_ns)
        spend(self, loss);
    *loss = (struct hp_event){.start_ns = loss->start_ns ? min_u64(loss->start_ns, event->start_ns)
                                                         : event->start_ns,
                              .end_ns = max_u64(loss->end_ns, event->end_ns),
                              .detail = loss->detail + event->detail,
                              .kind = HP_EVENT_LOST};
}

void hp_priv_recorder_offer(struct hp_priv_recorder *self, struct hp_event event)
{
    uint64_t least_ns = hp_priv_budget_least_ns(&self->event_budget);
    bool is_turn = event.kind == HP_EVENT_STALL || event.kind == HP_EVENT_BUSY;
    struct brief_events *brief = is_turn ? &self->brief_turns : &self->brief_notes;
    struct hp_event *joined = &brief->joined;
    if (event.kind == HP_EVENT_LOST) {
        add_loss(self, &event, least_ns);
    } else if (length_of(&event) >= least_ns) {
        end_joining(self, brief);
        spend(self, &event);
    } else if (!is_turn && joined->start_ns && joined->kind == event.kind &&
               gap_between(joined, &event) < JOIN_NS) {
        joined->end_ns = max_u64(joined->end_ns, event.end_ns);
    } else {
        end_joining(self, brief);
        *joined = event;
    }
}

void hp_priv_recorder_settle(struct hp_priv_recorder *self, struct hp_event progress)
{
    end_joining(self, &self->brief_notes);
    end_joining(self, &self->brief_turns);
    spend(self, &self->brief_notes.omitted);
    spend(self, &self->brief_turns.omitted);
    spend(self, &self->loss);
    spend(self, &progress);
}
