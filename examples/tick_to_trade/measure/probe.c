#include "measure/probe.h"

/* A receive that finds nothing means that the port is empty, so after probes it receives again.
 * This bounds how long that can keep the caller from its other work.
 */
#define MAX_RECEIVES 64

static void answer_probes(struct probe_port *self)
{
    for (; self->taken < self->count && is_probe(&self->packets[self->taken]); self->taken++) {
        const struct hp_packet *probe = &self->packets[self->taken];
        if (probe->data[PROBE_FLAGS] & PROBE_ANSWER_ME)
            self->answer(self->context, probe_number(probe));
        self->probes += !(probe->data[PROBE_FLAGS] & PROBE_UNCOUNTED);
        hp_port_release(self->inner, probe, 1);
    }
}

static size_t receive(struct hp_port *port, struct hp_packet *packets, size_t max_count)
{
    struct probe_port *self = (struct probe_port *)port;
    size_t count = 0;
    answer_probes(self);
    for (int left = MAX_RECEIVES; left && self->taken == self->count; left--) {
        self->taken = 0;
        if (!(self->count = hp_port_receive(self->inner, self->packets, PROBE_PORT_BURST)))
            return 0;
        answer_probes(self);
    }
    while (count < max_count && self->taken < self->count && !is_probe(&self->packets[self->taken]))
        packets[count++] = self->packets[self->taken++];
    return count;
}

static void release(struct hp_port *port, const struct hp_packet *packets, size_t count)
{
    hp_port_release(((struct probe_port *)port)->inner, packets, count);
}

static void idle(struct hp_port *port)
{
    hp_port_idle(((struct probe_port *)port)->inner);
}

struct hp_port *probe_port_wrap(struct probe_port *wrapper, struct hp_port *inner,
                                void (*answer)(void *context, uint64_t number), void *context)
{
    static const struct hp_port_ops ops = {.receive = receive, .release = release, .idle = idle};
    *wrapper = (struct probe_port){{&ops, .name = inner->name, .mode = inner->mode},
                                   .inner = inner,
                                   .answer = answer,
                                   .context = context};
    return &wrapper->port;
}
