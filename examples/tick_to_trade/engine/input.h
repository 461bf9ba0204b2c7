/* All that the engine ever hears. The same inputs give the same requests.
 *
 * The numbers of the enums here are stored in files, so add new ones at the end.
 */
#ifndef INPUT_H
#define INPUT_H

#include "orders/gateway.h"
#include "venues/venue.h"

enum input_kind {
    INPUT_START,    /* after the first settings, and before all else */
    INPUT_TIME,     /* time has passed: timers may be due, or a gap or a silence may have lasted */
    INPUT_PACKET,   /* of the feed; detail is an enum feed_line */
    INPUT_SNAPSHOT, /* detail is an enum snapshot_event; bytes is a message, or at the end a
                       uint64_t */
    INPUT_REPLY,    /* bytes is a struct reply; detail is 1 if an earlier run has had it */
    INPUT_SESSION,  /* detail is an enum session_event */
    INPUT_SETTINGS, /* bytes is a struct settings */
    INPUT_HALT,     /* detail is an enum halt: an operator's, or one that only the driver can see */
    INPUT_RESUME,   /* bytes is a uint32_t: the causes to halt that the driver still sees */
    INPUT_POSITION, /* bytes is a struct position; they come before the first reply */
    INPUT_MARK,     /* likewise, with an earlier run's last mark as its opening_price */
    INPUT_CANCELLED, /* the driver has sent a cancel of its own, which counts towards the rate */
    INPUT_KINDS
};

struct input {
    uint8_t kind; /* an enum input_kind */
    uint8_t detail;
    uint64_t now_ns;        /* never less than that of the input before */
    uint64_t fresh_ns;      /* every packet that arrived before this time has been input */
    struct span bytes;      /* they need last only for the call */
    struct arrival arrival; /* of a packet; no decision depends on it */
};

#endif
