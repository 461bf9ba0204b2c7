#include "nasdaq/sequencer.h"

#include <stdlib.h>

#define OVERHEAD_BYTES 64 /* of a held packet, with malloc's and the heap's */

struct early_packet {
    struct mold run;
    size_t size;
    unsigned char bytes[];
};

static bool hold(struct sequencer *self, const struct mold *run, struct span packet)
{
    if (self->held_count == self->held_capacity) {
        size_t capacity = 2 * self->held_capacity + 64;
        struct early_packet **held =
            reallocarray(self->held, capacity, sizeof(struct early_packet *));
        if (!held)
            return false;
        self->held = held;
        self->held_capacity = capacity;
    }
    struct early_packet *early = malloc(sizeof *early + packet.size);
    if (!early)
        return false;
    *early = (struct early_packet){*run, packet.size};
    memcpy(early->bytes, packet.data, packet.size);
    early->run.next = early->bytes + MOLD_HEADER_BYTES;
    self->held_bytes += packet.size + OVERHEAD_BYTES;

    size_t at = self->held_count++;
    for (; at && self->held[(at - 1) / 2]->run.sequence > run->sequence; at = (at - 1) / 2)
        self->held[at] = self->held[(at - 1) / 2];
    self->held[at] = early;
    return true;
}

static struct early_packet *take_first(struct sequencer *self)
{
    struct early_packet **held = self->held, *first = held[0], *last = held[--self->held_count];
    size_t at = 0;
    for (size_t child; (child = 2 * at + 1) < self->held_count; at = child) {
        child += child + 1 < self->held_count &&
                 held[child + 1]->run.sequence < held[child]->run.sequence;
        if (held[child]->run.sequence >= last->run.sequence)
            break;
        held[at] = held[child];
    }
    held[at] = last;
    self->held_bytes -= first->size + OVERHEAD_BYTES;
    return first;
}

/* Drops the old messages of a run that leaves no gap. Returns whether any are left. */
static bool deliver(struct sequencer *self, struct mold *run)
{
    while (run->count && run->sequence <= self->delivered)
        mold_take(run);
    self->delivered += run->count;
    return run->count;
}

static void jump_past(struct sequencer *self, uint64_t last)
{
    if (last <= self->delivered)
        return;
    if (!self->gaps++)
        self->first_missing = self->delivered + 1;
    self->missing += last - self->delivered;
    self->delivered = last;
}

static bool is_full(const struct sequencer *self)
{
    return self->held_bytes >= SEQUENCER_HELD_BYTES;
}

/* A trader that starts late asks for the whole day, and again for whatever it had no room to hold.
 * So while a gap is being filled, a full store drops packets, and does not give up on the gap.
 */
bool sequencer_accept(struct sequencer *sequencer, struct mold *run, struct span packet)
{
    uint64_t end = run->sequence + run->count;
    if (end && end - 1 > sequencer->highest)
        sequencer->highest = end - 1;
    if (run->sequence <= sequencer->delivered + 1) {
        if (deliver(sequencer, run) && sequencer->held_count)
            sequencer->filling_until = sequencer->bytes_ahead + SEQUENCER_HELD_BYTES / 16;
        return true;
    }
    sequencer->bytes_ahead += packet.size + OVERHEAD_BYTES;
    bool fine = !run->count || is_full(sequencer) || hold(sequencer, run, packet);
    run->count = 0;
    return fine;
}

bool sequencer_resume(struct sequencer *sequencer, struct mold *run, bool at_end)
{
    while (sequencer->held_count) {
        uint64_t before = sequencer->held[0]->run.sequence - 1;
        bool gives_up =
            at_end || (is_full(sequencer) && sequencer->bytes_ahead >= sequencer->filling_until);
        if (before > sequencer->delivered && !gives_up)
            return false;
        jump_past(sequencer, before);
        free(sequencer->lent);
        sequencer->lent = take_first(sequencer);
        *run = sequencer->lent->run;
        if (deliver(sequencer, run))
            return true;
    }
    if (at_end)
        jump_past(sequencer, sequencer->highest);
    return false;
}

void sequencer_free(struct sequencer *sequencer)
{
    for (size_t i = 0; i < sequencer->held_count; i++)
        free(sequencer->held[i]);
    free(sequencer->held);
    free(sequencer->lent);
    *sequencer = (struct sequencer){0};
}
