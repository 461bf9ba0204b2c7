/* The exchange's probes, which measure the floor: the path of a tick with no work on it.
 *
 * A probe has the size of a feed packet. Its answer is a note of an order's size, which takes the
 * path that orders take. Another note goes in front of each order, and tells the exchange which
 * tick caused it. The trader does none of this without --probes.
 */
#ifndef PROBE_H
#define PROBE_H

#include "common/hex.h"

#include <hotpath/port.h>

#define PROBE_MAGIC "~~~PROBE~~"

/* To a packet analyser a probe looks like a heartbeat, of a session that is named by the magic. */
enum {
    PROBE_NUMBER = sizeof PROBE_MAGIC - 1, /* 8 bytes, high first */
    PROBE_FLAGS = 20,
    PROBE_MIN_BYTES = PROBE_FLAGS + 1,
    PROBE_ANSWER_ME = 1,
    PROBE_UNCOUNTED = 2, /* no part of the load: it warms up, or asks how far the trader is */

    /* Each note begins with a number, written by hex_write(). */
    CAUSE_BYTES = HEX_BYTES,
    ANSWER_BYTES = 66,
};

static inline bool is_probe(const struct hp_packet *packet)
{
    return packet->size_bytes >= PROBE_MIN_BYTES &&
           !memcmp(packet->data, PROBE_MAGIC, PROBE_NUMBER);
}

static inline uint64_t probe_number(const struct hp_packet *probe)
{
    uint64_t number;
    memcpy(&number, probe->data + PROBE_NUMBER, sizeof number);
    return be64toh(number);
}

/* These two return the note's size. */

static inline size_t probe_write_answer(unsigned char *note, uint64_t number)
{
    memset(note, ' ', ANSWER_BYTES);
    hex_write(note, number);
    return ANSWER_BYTES;
}

static inline size_t probe_write_cause(unsigned char *note, uint64_t trace_id)
{
    hex_write(note, trace_id);
    return CAUSE_BYTES;
}

#define PROBE_PORT_BURST 16

/* A port that answers the probes of another, and passes the other packets on. It only receives.
 * A probe is answered once the packets that came before it have been taken.
 */
struct probe_port {
    struct hp_port port;
    struct hp_port *inner;
    void (*answer)(void *context, uint64_t number);
    void *context;
    uint64_t probes; /* that were part of the load */
    size_t taken, count;
    struct hp_packet packets[PROBE_PORT_BURST];
};

struct hp_port *probe_port_wrap(struct probe_port *wrapper, struct hp_port *inner,
                                void (*answer)(void *context, uint64_t number), void *context);

#endif
