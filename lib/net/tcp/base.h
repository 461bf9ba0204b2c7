/* What the two back ends of a connection share. */
#ifndef HP_LIB_TCP_BASE_H
#define HP_LIB_TCP_BASE_H

#include <hotpath/counters.h>
#include <hotpath/tcp.h>

/* Each back end's struct begins with this. */
struct tcp_base {
    struct hp_tcp tcp;
    uint64_t bytes_received;
    uint64_t lost_bytes; /* unacknowledged when the last connection ended */
    struct hp_tcp_opts opts;
    uint64_t publish_ns; /* UINT64_MAX if nothing is published */
    struct hp_counter *published[HP_TCP_PUBLISHED_COUNTERS];
};

/* A silent peer is probed after this share of the timeout, and then at this shorter one. */
#define KEEPALIVE_IDLE_DIVISOR 3
#define KEEPALIVE_INTERVAL_DIVISOR 9

static inline size_t buffered(const struct hp_priv_tcp_buffer *buffer)
{
    return buffer->end - buffer->start;
}

/* error is 0 for an end that was asked for. A reservation keeps its place, and is refused later. */
static inline void tcp_note_end(struct tcp_base *base, int error, uint64_t lost_bytes)
{
    base->tcp.state = error ? HP_TCP_FAILED : HP_TCP_CLOSED;
    base->tcp.error = error;
    base->tcp.out.start = base->tcp.out.end;
    base->tcp.early_bytes = 0;
    base->lost_bytes = lost_bytes;
}

/* Each back end: its struct's size, and the call that fills it in once the base is. */
extern const size_t hp_priv_kernel_tcp_bytes, hp_priv_bypass_bytes;
int hp_priv_kernel_tcp_open(struct tcp_base *base, struct hp_error *err);
int hp_priv_bypass_open(struct tcp_base *base, struct hp_error *err);

/* Binds a new kernel socket to *local, and fills in the port that it got. Returns it, or -errno. */
int hp_priv_tcp_bind(struct hp_endpoint *local, bool reuses, struct hp_error *err);

#endif
