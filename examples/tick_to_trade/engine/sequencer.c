#include "engine/sequencer.h"

#include <string.h>

struct held_packet {
    struct run run;
    union {
        uint64_t arrival;
        struct held_packet *next_spare;
    };
    uint16_t units;
    uint8_t line;
    unsigned char bytes[];
};

size_t sequencer_footprint(size_t max_held, size_t store_bytes)
{
    return max_held * sizeof(struct held_packet *) + store_bytes;
}

void sequencer_init(struct sequencer *sequencer, void *memory, size_t max_held, size_t store_bytes)
{
    *sequencer = (struct sequencer){
        .next = 1, .highest = 1, .max_held = max_held, .heap = memory, .store_bytes = store_bytes};
    sequencer->store = (unsigned char *)(sequencer->heap + max_held);
}

/* Room is reused by a packet of the same size, and all of it once nothing is held. */
static struct held_packet *take_room(struct sequencer *self, size_t units)
{
    if (self->held_count == self->max_held || units > HELD_MAX_UNITS)
        return NULL;
    if (!self->held_bytes && self->used_bytes) {
        self->used_bytes = 0;
        memset(self->spare, 0, sizeof self->spare);
    }
    struct held_packet *held = self->spare[units];
    if (held) {
        self->spare[units] = held->next_spare;
    } else if (self->used_bytes + units * HELD_UNIT_BYTES <= self->store_bytes) {
        held = (struct held_packet *)(void *)(self->store + self->used_bytes);
        self->used_bytes += units * HELD_UNIT_BYTES;
    }
    self->held_bytes += held ? units * HELD_UNIT_BYTES : 0;
    return held;
}

static void give_room(struct sequencer *self, struct held_packet *held)
{
    self->held_bytes -= (size_t)held->units * HELD_UNIT_BYTES;
    held->next_spare = self->spare[held->units];
    self->spare[held->units] = held;
}

static bool comes_before(const struct held_packet *a, const struct held_packet *b)
{
    return a->run.sequence != b->run.sequence ? a->run.sequence < b->run.sequence
                                              : a->arrival < b->arrival;
}

/* The other line's copy usually follows soon, and the latest range spares holding it twice. */
bool sequencer_hold(struct sequencer *sequencer, const struct run *run, const unsigned char *end,
                    uint8_t line)
{
    uint64_t run_end = run->sequence + run->count;
    bool joins = run->sequence >= sequencer->latest_first && run->sequence <= sequencer->latest_end;
    if (!run->count || (joins && run_end <= sequencer->latest_end))
        return true;
    size_t size = (size_t)(end - run->next);
    size_t units = (sizeof(struct held_packet) + size + HELD_UNIT_BYTES - 1) / HELD_UNIT_BYTES;
    struct held_packet *held = take_room(sequencer, units);
    if (!held)
        return false;
    *held = (struct held_packet){*run, {sequencer->arrivals++}, (uint16_t)units, line};
    held->run.next = memcpy(held->bytes, run->next, size);
    if (run_end > sequencer->latest_end) {
        sequencer->latest_first = joins ? sequencer->latest_first : run->sequence;
        sequencer->latest_end = run_end;
    }

    struct held_packet **heap = sequencer->heap;
    size_t at = sequencer->held_count++;
    for (; at && comes_before(held, heap[(at - 1) / 2]); at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = held;
    if (sequencer->held_count > sequencer->peak_held)
        sequencer->peak_held = sequencer->held_count;
    return true;
}

static struct held_packet *take_first(struct sequencer *self)
{
    struct held_packet **heap = self->heap, *first = heap[0], *last = heap[--self->held_count];
    size_t at = 0;
    for (size_t child; (child = 2 * at + 1) < self->held_count; at = child) {
        child += child + 1 < self->held_count && comes_before(heap[child + 1], heap[child]);
        if (!comes_before(heap[child], last))
            break;
        heap[at] = heap[child];
    }
    heap[at] = last;
    return first;
}

bool sequencer_resume(struct sequencer *sequencer, struct run *run, uint8_t *line)
{
    for (;;) {
        if (sequencer->lent)
            give_room(sequencer, sequencer->lent);
        sequencer->lent = NULL;
        if (!sequencer->held_count || sequencer->heap[0]->run.sequence > sequencer->next)
            return false;
        sequencer->lent = take_first(sequencer);
        *run = sequencer->lent->run;
        *line = sequencer->lent->line;
        if (sequencer_deliver(sequencer, run))
            return true;
    }
}

uint64_t sequencer_gap_end(const struct sequencer *sequencer)
{
    return sequencer->held_count ? sequencer->heap[0]->run.sequence : sequencer->highest;
}

void sequencer_drop_oldest(struct sequencer *sequencer)
{
    struct held_packet *oldest = take_first(sequencer);
    uint64_t end = oldest->run.sequence + oldest->run.count;
    sequencer->latest_first = end > sequencer->latest_first ? end : sequencer->latest_first;
    give_room(sequencer, oldest);
}
