/* Puts messages on lines A and B, with the faults of a real network, and serves re-requests. */
#ifndef PUBLISHER_H
#define PUBLISHER_H

#include "feed/packets.h"

#include <hotpath/arena.h>
#include <hotpath/port.h>

#define KEPT_MESSAGES ((uint64_t)1 << 19)
#define KEPT_BYTES ((uint32_t)1 << 24)
#define MAX_POSTPONED 1024

/* The port's destinations. Line B is last, since there may be none. */
enum {
    TO_TRADER,
    TO_LINE_A,
    TO_LINE_B
};

/* Each in percent of packets. */
struct line_faults {
    double drop, duplicate, reorder, delay;
};

struct faults {
    struct line_faults lines[2];
    double drop_both;    /* the same messages on both lines */
    double drop_replies; /* to re-requests */
    bool drop_last;      /* the feed's last packet, on both lines */
    bool repack;         /* line B cuts its packets elsewhere than line A */
    uint64_t delay_us;
};

struct publisher {
    struct hp_port *port;
    int market;
    struct faults faults;
    uint64_t random;
    int error; /* -errno of the first send that could not be made */

    uint64_t stored;    /* the sequence number of the next message */
    uint64_t published; /* the first that is not due yet */
    uint64_t prepared;  /* the first that is not in the next packet */
    uint64_t whole;     /* the first that has never been on the wire */
    uint64_t line_b_next;
    uint64_t stored_bytes; /* of all messages, with their lengths */
    uint64_t time_ns;      /* for a packet's header; the caller keeps it up to date */
    uint32_t *offsets;     /* of each kept message's block, counted without wrapping */
    unsigned char *blocks;
    bool *was_sent;

    struct range built; /* what the packet below holds */
    size_t built_size;
    unsigned char packet[MOLD_MAX_BYTES];

    struct range overtaken[2]; /* sent after that line's next packet */
    size_t postponed_count;
    struct postponed {
        struct range range;
        size_t destination;
        uint64_t due_ns;
    } postponed[MAX_POSTPONED];

    uint64_t packets, dropped, dropped_on_both, requests, requests_unserved, replies_dropped;
};

size_t publisher_footprint(void);
void publisher_init(struct publisher *publisher, struct hp_arena *arena, struct hp_port *port,
                    int market, const struct faults *faults, uint64_t seed);

/* Numbers a message and keeps it. */
void publisher_store(struct publisher *publisher, struct span message);

/* The size of a packet with all that has been stored and not published, were there no limit. */
size_t publisher_backlog_bytes(const struct publisher *publisher);

/* Builds the next packet ahead of its time, so that sending it costs no more than sending a probe.
 * Returns its size.
 */
size_t publisher_prepare(struct publisher *publisher);

/* Sends the packet that was prepared, or if there is none, all that has been stored. */
void publisher_publish(struct publisher *publisher, uint64_t now_ns, bool is_last);

/* Sends the delayed packets that are due. UINT64_MAX sends all that was held back. */
void publisher_catch_up(struct publisher *publisher, uint64_t now_ns);

/* False if it is no request for this feed. */
bool publisher_serve(struct publisher *publisher, struct span request);

/* Sends a packet with no messages on every line, with no faults. */
void publisher_beat(struct publisher *publisher, bool ends_session);

/* Sends any datagram, and keeps trying for a while if the port is full. */
void publisher_send(struct publisher *publisher, size_t destination, const void *bytes,
                    size_t size);

#endif
