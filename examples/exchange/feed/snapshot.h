/* A GLIMPSE 5.0 server: to each login it sends the books as they then are. */
#ifndef SNAPSHOT_H
#define SNAPSHOT_H

#include "orders/server.h"
#include "orders/venue.h"

struct snapshot {
    struct server server;
    char *packets; /* all of the present snapshot; from malloc() */
    size_t size, sent;
};

/* The market holds every message before next_sequence. */
void snapshot_poll(struct snapshot *snapshot, const struct venue *venue, uint64_t next_sequence,
                   uint64_t now_ns);
void snapshot_close(struct snapshot *snapshot);

#endif
