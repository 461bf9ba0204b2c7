/* A wrapper around a port, which allows that port's system calls. */
#include "diag/guard/guard.h"

static struct hp_port *begin(struct hp_port *port)
{
    hp_guard_allow_begin();
    return ((struct hp_guard_port *)port)->inner;
}

static void end(struct hp_port *port)
{
    const struct hp_port *inner = ((struct hp_guard_port *)port)->inner;
    port->queued = inner->queued;
    port->last_error = inner->last_error;
    hp_guard_allow_end();
}

static size_t allowed_receive(struct hp_port *port, struct hp_packet *packets, size_t max_count)
{
    size_t count = hp_port_receive(begin(port), packets, max_count);
    end(port);
    return count;
}

static void allowed_release(struct hp_port *port, const struct hp_packet *packets, size_t count)
{
    hp_port_release(begin(port), packets, count);
    end(port);
}

static void *allowed_reserve(struct hp_port *port)
{
    void *payload = hp_port_reserve(begin(port));
    end(port);
    return payload;
}

static enum hp_send allowed_commit(struct hp_port *port, size_t destination, size_t size_bytes)
{
    enum hp_send answer = hp_port_commit(begin(port), destination, size_bytes);
    end(port);
    return answer;
}

static void allowed_abort(struct hp_port *port)
{
    /* A commit that hp_port_commit() refuses has set its error by now. */
    struct hp_port *inner = begin(port);
    inner->last_error = port->last_error;
    hp_port_abort(inner);
    end(port);
}

static void allowed_idle(struct hp_port *port)
{
    hp_port_idle(begin(port));
    end(port);
}

static unsigned char *allowed_reserve_frame(struct hp_port *port)
{
    struct hp_port *inner = begin(port);
    unsigned char *frame = inner->ops->reserve_frame(inner);
    end(port);
    return frame;
}

static enum hp_send allowed_commit_frame(struct hp_port *port, size_t size_bytes)
{
    struct hp_port *inner = begin(port);
    enum hp_send answer = inner->ops->commit_frame(inner, size_bytes);
    end(port);
    return answer;
}

static struct hp_priv_link *link_of(struct hp_port *port)
{
    struct hp_port *inner = ((struct hp_guard_port *)port)->inner;
    return inner->ops->link ? inner->ops->link(inner) : NULL;
}

static void read_counters(struct hp_port *port, struct hp_port_counters *counters)
{
    struct hp_port *inner = ((struct hp_guard_port *)port)->inner;
    if (inner->ops->read_counters)
        inner->ops->read_counters(inner, counters);
}

static int check_inner(struct hp_port *port, struct hp_error *err)
{
    return hp_port_check(((struct hp_guard_port *)port)->inner, err);
}

static void close_inner(struct hp_port *port)
{
    hp_port_close(((struct hp_guard_port *)port)->inner);
}

struct hp_port *hp_guard_allow_port(struct hp_guard_port *wrapper, struct hp_port *inner)
{
    static const struct hp_port_ops ops = {.receive = allowed_receive,
                                           .release = allowed_release,
                                           .reserve = allowed_reserve,
                                           .commit = allowed_commit,
                                           .abort = allowed_abort,
                                           .idle = allowed_idle,
                                           .read_counters = read_counters,
                                           .close = close_inner,
                                           .link = link_of,
                                           .reserve_frame = allowed_reserve_frame,
                                           .commit_frame = allowed_commit_frame,
                                           .check = check_inner};
    *wrapper = (struct hp_guard_port){*inner, inner};
    wrapper->port.ops = &ops;
    return &wrapper->port;
}
