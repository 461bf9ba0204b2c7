/* Puts the packets of one session in order, so that each message comes out once.
 *
 * The session starts at message 1. The first copy of a message wins, however the lines pack them.
 * Packets beyond a gap are held until the gap is filled or jumped.
 */
#ifndef SEQUENCER_H
#define SEQUENCER_H

#include "venues/venue.h"

#define HELD_UNIT_BYTES 64
#define HELD_MAX_UNITS (UINT16_MAX / HELD_UNIT_BYTES + 2)

struct sequencer {
    uint64_t next;    /* the first message that has not come out */
    uint64_t highest; /* the first that is not known to have been sent */
    size_t held_count, held_bytes;

    size_t max_held, peak_held;
    uint64_t arrivals;
    uint64_t latest_first, latest_end; /* these messages are all held */
    struct held_packet **heap;         /* with the lowest sequence number first */
    struct held_packet *lent;          /* the one whose messages are out */
    unsigned char *store;
    size_t store_bytes, used_bytes;
    struct held_packet *spare[HELD_MAX_UNITS + 1]; /* lists, by size */
};

/* It holds up to max_held packets, in store_bytes. Each takes up to two units besides its bytes. */
size_t sequencer_footprint(size_t max_held, size_t store_bytes);

/* memory has that footprint. It is touched only as packets are held. */
void sequencer_init(struct sequencer *sequencer, void *memory, size_t max_held, size_t store_bytes);

/* The rest are hot. */

/* Notes that the run's messages have been sent. */
static inline void sequencer_note(struct sequencer *sequencer, const struct run *run)
{
    uint64_t end = run->sequence + run->count;
    sequencer->highest = end > sequencer->highest ? end : sequencer->highest;
}

/* For a run that leaves no gap: drops its old messages, and returns whether any are left. */
static inline bool sequencer_deliver(struct sequencer *sequencer, struct run *run)
{
    if (run->sequence + run->count <= sequencer->next)
        run->count = 0;
    while (run->count && run->sequence < sequencer->next)
        run_take(run);
    sequencer->next += run->count;
    return run->count;
}

/* Copies a run that lies beyond a gap, from a packet that ends at end. False if there is no room.
 */
bool sequencer_hold(struct sequencer *sequencer, const struct run *run, const unsigned char *end,
                    uint8_t line);

/* Gives the held messages that are next, if there are any. They last until the next call. */
bool sequencer_resume(struct sequencer *sequencer, struct run *run, uint8_t *line);

/* The end of the gap: the first message that is held, or else highest. */
uint64_t sequencer_gap_end(const struct sequencer *sequencer);

/* Needs held_count > 0. */
void sequencer_drop_oldest(struct sequencer *sequencer);

#endif
