/* Puts the recorded packets of one Mold session in order, so that each message comes out once.
 *
 * As in the live feed, the session starts at message 1, and packets beyond a gap are held until the
 * other line or a re-request's reply fills it. But a file cannot be asked again: a gap that is
 * still open at the end, or when too much is held, is counted and jumped.
 */
#ifndef SEQUENCER_H
#define SEQUENCER_H

#include "nasdaq/mold.h"

#define SEQUENCER_HELD_BYTES ((size_t)256 << 20)

/* All zero before the first packet. */
struct sequencer {
    uint64_t delivered; /* the last message that came out or was jumped */
    uint64_t highest;   /* the last that is known to have been sent */
    uint64_t missing, gaps, first_missing;
    uint64_t filling_until;     /* a value of bytes_ahead: see sequencer_accept() */
    uint64_t bytes_ahead;       /* of all packets that came beyond a gap */
    struct early_packet **held; /* a heap, with the lowest sequence number first */
    size_t held_count, held_capacity, held_bytes;
    struct early_packet *lent; /* the one whose messages are out */
};

/* Leaves in run the messages that are next, if any. Returns false if there is no memory. */
bool sequencer_accept(struct sequencer *sequencer, struct mold *run, struct span packet);

/* Call it before each packet, until it returns false. Its messages last until the next call. */
bool sequencer_resume(struct sequencer *sequencer, struct mold *run, bool at_end);

void sequencer_free(struct sequencer *sequencer);

#endif
