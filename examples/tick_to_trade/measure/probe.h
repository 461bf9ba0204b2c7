/* The exchange's probes, which measure the floor: the path of a tick with no work on it.
 *
 * A probe has the size of a feed packet and looks like a Mold heartbeat of a session of its own,
 * whose sequence number is the probe's. Its answer has the size of an order and is a Soup debug
 * packet. Another debug packet goes in front of each order, and tells the exchange which tick
 * caused it. The trader does none of this without --probes.
 */
#ifndef PROBE_H
#define PROBE_H

#include "nasdaq/mold.h"
#include "nasdaq/ouch.h"

#include <hotpath/port.h>

#define PROBE_SESSION "~~~PROBE~~"

enum {
    PROBE_FLAGS = MOLD_HEADER_BYTES,
    PROBE_MIN_BYTES = PROBE_FLAGS + 1,
    PROBE_ANSWER_ME = 1,
    PROBE_UNCOUNTED = 2, /* no part of the load: it warms up, or asks how far the trader is */

    /* The payloads of the two debug packets. Each begins with a number, written as a token. */
    CAUSE_BYTES = OUCH_TOKEN_BYTES,
    ANSWER_BYTES = SOUP_HEADER_BYTES + CAUSE_BYTES + 49,
};

static inline bool is_probe(struct span packet)
{
    return packet.size >= PROBE_MIN_BYTES &&
           !memcmp(packet.data, PROBE_SESSION, MOLD_SESSION_BYTES);
}

static inline bool probe_wants_answer(struct span probe)
{
    return probe.data[PROBE_FLAGS] & PROBE_ANSWER_ME;
}

static inline bool probe_is_counted(struct span probe)
{
    return !(probe.data[PROBE_FLAGS] & PROBE_UNCOUNTED);
}

static inline uint64_t probe_number(struct span probe)
{
    return get64(probe.data + MOLD_SEQUENCE);
}

static inline size_t probe_write_answer(unsigned char *answer, uint64_t number)
{
    unsigned char *text = soup_begin(answer, '+', ANSWER_BYTES);
    memset(text, ' ', ANSWER_BYTES);
    ouch_write_token(text, number);
    return SOUP_HEADER_BYTES + ANSWER_BYTES;
}

static inline size_t probe_write_cause(unsigned char *packet, uint64_t trace_id)
{
    ouch_write_token(soup_begin(packet, '+', CAUSE_BYTES), trace_id);
    return SOUP_HEADER_BYTES + CAUSE_BYTES;
}

/* Hot. Answers on the path that orders take. The exchange counts the answers that fail to come. */
static inline void probe_answer(struct hp_port *orders, uint64_t number)
{
    unsigned char *packet = hp_port_reserve(orders);
    if (packet)
        (void)!hp_port_commit(orders, 0, probe_write_answer(packet, number));
}

#endif
