/* GLIMPSE 5.0: a snapshot of every book, for a late start or a gap that nobody fills. */
#ifndef GLIMPSE_H
#define GLIMPSE_H

#include "book/market.h"
#include "nasdaq/session.h"

#define GLIMPSE_END_BYTES (1 + SOUP_NUMBER_BYTES)

struct glimpse {
    struct session session;
    bool is_running;
    uint64_t progress_ns;
    uint64_t next_sequence; /* the feed's first message after the latest snapshot */
    uint64_t snapshots;
    const char *failure;
};

/* Both hot. Open the session first. */
void glimpse_start(struct glimpse *glimpse, uint64_t now_ns);

/* Empties the books and fills them, a part at each call. Returns true once they are whole. It gives
 * up, and sets failure, after some seconds without progress.
 */
bool glimpse_poll(struct glimpse *glimpse, struct market *market, uint64_t now_ns);

#endif
