/* A bad cable between the near side and Linux's TCP on the far one. The far address moves to a tap
 * device, "venue", and each relay_turn() carries frames between that and the veth pair.
 */
#ifndef RELAY_H
#define RELAY_H

#include "net.h"

/* Of the IP frames in each direction. The test changes these at any time. */
extern struct relay_faults {
    unsigned loss_percent, duplicate_percent, corrupt_percent;
    unsigned reorder_percent; /* are held for a further millisecond */
    uint64_t delay_ns;
    unsigned char
        lose_flags; /* the next segment each way that has one of these TCP flags is lost */
} relay_faults;

extern struct relay_counts {
    uint64_t lost, corrupted;
    uint64_t resets_from_near;
    size_t largest_from_near; /* IP packet */
} relay_counts;

/* After net_open(). */
void relay_open(void);
void relay_turn(uint64_t now_ns);

#endif
