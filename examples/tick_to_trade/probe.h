/* The exchange's probes, which measure the floor: the path of a tick with no work on it.
 *
 * A probe has the size of a feed packet and looks like a Mold heartbeat of a session of its own,
 * whose sequence number is the probe's. Its answer has the size of an order and is a Soup debug
 * packet. A trader for a real feed can delete this file.
 */
#ifndef PROBE_H
#define PROBE_H

#include "mold.h"
#include "ouch.h"

#define PROBE_SESSION "~~~PROBE~~"

enum {
    PROBE_FLAGS = MOLD_HEADER_BYTES,
    PROBE_MIN_BYTES = PROBE_FLAGS + 1,
    PROBE_ANSWER_ME = 1,
    PROBE_WARM_UP = 2, /* sent before the run, and not counted */
};

static inline bool is_probe(struct span packet)
{
    return packet.size >= PROBE_MIN_BYTES &&
           !memcmp(packet.data, PROBE_SESSION, MOLD_SESSION_BYTES);
}

static inline size_t probe_write_answer(unsigned char *answer, uint64_t number)
{
    unsigned char *text = soup_begin(answer, '+', OUCH_ENTER_BYTES);
    memset(text, ' ', OUCH_ENTER_BYTES);
    ouch_write_token(text, number);
    return SOUP_HEADER_BYTES + OUCH_ENTER_BYTES;
}

#endif
