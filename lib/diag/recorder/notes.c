/* Pairs the perf records (notes) of beginnings and ends into events. */
#include "base/bits.h"
#include "diag/recorder/recorder.h"

/* A softirq belongs to an interrupt if it follows this soon. Any other is the thread's own work, as
 * when a send on veth delivers the packet too.
 */
#define SOFTIRQ_GAP_NS 3000

/* Shorter waits are not worth a look at the cgroup: a quota's period is a millisecond or more. */
#define LEAST_THROTTLE_NS 200000
#define CLAIM_NS 100000000

/* Room for the start of any note, which is all that is read. */
union note {
    struct perf_event_header header;
    uint64_t words[32];
};

static void begin(struct hp_event *event, enum hp_event_kind kind, const char *name,
                  uint64_t now_ns)
{
    *event = (struct hp_event){.start_ns = now_ns, .kind = kind};
    memcpy(event->name, name, strlen(name));
}

static void end(struct hp_priv_recorder *self, struct hp_event *event, uint64_t now_ns)
{
    event->end_ns = max_u64(event->start_ns, now_ns);
    if (event->start_ns)
        hp_priv_recorder_offer(self, *event);
    *event = (struct hp_event){0};
}

static void note_loss(struct hp_priv_recorder *self, uint64_t count, uint64_t now_ns)
{
    end(self,
        &(struct hp_event){.start_ns = self->noted_ns, .detail = count, .kind = HP_EVENT_LOST},
        now_ns);
}

static bool was_throttled(struct hp_priv_recorder *self, uint64_t start_ns, uint64_t end_ns)
{
    uint64_t wait_ns = end_ns - start_ns;
    if (wait_ns < LEAST_THROTTLE_NS)
        return false;
    if (self->looked_ns < end_ns) {
        uint64_t total_ns = hp_priv_recorder_throttled_ns(self);
        if (self->looked_ns + CLAIM_NS < start_ns)
            self->unclaimed_ns = 0;
        self->unclaimed_ns += total_ns - min_u64(total_ns, self->throttled_ns);
        self->throttled_ns = total_ns;
        self->looked_ns = hp_clock_now_ns(self->clock);
    }
    bool claims = self->unclaimed_ns >= wait_ns / 2;
    /* The cgroup's other threads add to its total too, so what is left over is not handed on,
     * unless more stops can have ended before the look.
     */
    if (claims)
        self->unclaimed_ns = self->looked_ns - end_ns < wait_ns
                                 ? 0
                                 : self->unclaimed_ns - min_u64(wait_ns, self->unclaimed_ns);
    return claims;
}

static void on_switch(struct hp_priv_recorder *self, unsigned flags, uint64_t now_ns)
{
    struct hp_event *away = &self->away;
    if (flags & PERF_RECORD_MISC_SWITCH_OUT) {
        away->start_ns = now_ns;
        away->kind =
            flags & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? HP_EVENT_PREEMPTED : HP_EVENT_BLOCKED;
        return;
    }
    if (away->start_ns && away->kind == HP_EVENT_PREEMPTED &&
        was_throttled(self, away->start_ns, now_ns))
        away->kind = HP_EVENT_THROTTLED;
    if (away->kind != HP_EVENT_PREEMPTED)
        begin(away, away->kind, "", away->start_ns);
    end(self, away, now_ns);
}

/* The words are the header, the source's id and the time; then come a size and the raw data. */
static void read_raw(const union note *note, int at, void *value, size_t size_bytes)
{
    size_t offset = 3 * sizeof(uint64_t) + sizeof(uint32_t) + (size_t)at;
    if (at >= 0 && offset + size_bytes <= min_u64(note->header.size, sizeof *note))
        memcpy(value, (const char *)note + offset, size_bytes);
}

static void on_sample(struct hp_priv_recorder *self, const struct source *source,
                      const union note *note, uint64_t now_ns)
{
    uint32_t number = 0;
    read_raw(note, source->number_at, &number, sizeof number);
    switch (source->signal) {
    case FAULT_BEGINS:
        begin(&self->fault, HP_EVENT_PAGE_FAULT, "", now_ns);
        break;
    case MINOR_FAULT_ENDS:
    case MAJOR_FAULT_ENDS:
        begin(&self->fault, HP_EVENT_PAGE_FAULT, source->name, self->fault.start_ns);
        end(self, &self->fault, now_ns);
        break;
    case SWITCH:
        read_raw(note, source->name_at, self->away.name, 16);
        self->away.detail = number;
        break;
    case INTERRUPT_BEGINS:
        begin(&self->interrupt, HP_EVENT_INTERRUPT, source->name, now_ns);
        if (source->number_at >= 0)
            snprintf(self->interrupt.name, sizeof self->interrupt.name, "IRQ %u", number);
        break;
    case SOFTIRQ_BEGINS:
        begin(&self->softirq, HP_EVENT_INTERRUPT, source->name,
              now_ns - self->interrupted_ns < SOFTIRQ_GAP_NS ? now_ns : 0);
        break;
    case INTERRUPT_ENDS:
    case SOFTIRQ_ENDS: {
        struct hp_event *event = source->signal == SOFTIRQ_ENDS ? &self->softirq : &self->interrupt;
        self->interrupted_ns = event->start_ns ? now_ns : self->interrupted_ns;
        end(self, event, now_ns);
        break;
    }
    }
}

static void on_note(struct hp_priv_recorder *self, const union note *note)
{
    uint32_t type = note->header.type;
    if (type != PERF_RECORD_SAMPLE && type != PERF_RECORD_SWITCH && type != PERF_RECORD_LOST)
        return;
    size_t time_at = type == PERF_RECORD_SWITCH ? 1 : type == PERF_RECORD_SAMPLE ? 2 : 3;
    uint64_t now_ns = hp_priv_perf_time_ns(self, note->words[time_at]);
    if (type == PERF_RECORD_SWITCH)
        on_switch(self, note->header.misc, now_ns);
    if (type == PERF_RECORD_LOST) {
        self->away = self->fault = self->interrupt = self->softirq = (struct hp_event){0};
        note_loss(self, note->words[2], now_ns);
    }
    for (size_t i = 0; type == PERF_RECORD_SAMPLE && i < self->source_count; i++)
        if (self->sources[i].id == note->words[1])
            on_sample(self, &self->sources[i], note, now_ns);
    self->noted_ns = now_ns;
}

void hp_priv_recorder_read_notes(struct hp_priv_recorder *self)
{
    struct perf_event_mmap_page *map = self->map;
    uint64_t head = map ? __atomic_load_n(&map->data_head, __ATOMIC_SEQ_CST) : 0;
    if (!map || head == map->data_tail)
        return;
    for (uint64_t at = map->data_tail; at < head;) {
        union note note = {0};
        hp_priv_perf_copy(map, at, &note, sizeof note.header);
        hp_priv_perf_copy(map, at, &note, min_u64(note.header.size, sizeof note));
        on_note(self, &note);
        at += max_u64(note.header.size, sizeof note.header);
    }

    /* The kernel reports a loss only with its next record, which may never come. */
    if (head - map->data_tail > map->data_size - sizeof(union note))
        note_loss(self, 0, hp_clock_now_ns(self->clock));
    __atomic_store_n(&map->data_tail, head, __ATOMIC_SEQ_CST);
}
