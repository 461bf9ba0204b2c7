#include "net/tcp/bypass.h"

static struct bypass *find_connection(const struct hp_priv_link *link, struct hp_endpoint local)
{
    for (size_t slot = 0; slot < link->slot_count; slot++)
        if (link->local_ports[slot] == local.port && link->connections[slot] &&
            link->connections[slot]->base.tcp.local.ip == local.ip)
            return link->connections[slot];
    return NULL;
}

bool hp_priv_link_deliver(struct hp_priv_link *link, const unsigned char *bytes, size_t size_bytes,
                          const struct hp_priv_frame *frame)
{
    struct segment segment;
    bool whole = hp_priv_segment_parse(&segment, frame->network, frame->network_bytes);
    struct bypass *self = find_connection(link, segment.to);
    if (!self && !(link->resets_strays && segment.to.ip == link->source.endpoint.ip))
        return false;
    if (self && link->observe)
        link->observe(link->observer, bytes, size_bytes);
    link->has_news = true;
    if (!whole) {
        if (self)
            self->bad_segments++;
        return self;
    }
    if (self && hp_priv_bypass_input(self, &segment))
        return true;

    if (!(segment.flags & RST) && !(bytes[MAC_BYTES] & 1) &&
        !hp_endpoint_is_multicast(segment.from)) {
        link->has_stray = true;
        link->stray_mac = load_mac(bytes + MAC_BYTES);
        link->stray = segment;
    }
    return self;
}

/* RFC 9293, 3.10.7.1: the reset carries numbers that its receiver will accept. */
void hp_priv_link_reset_stray(struct hp_priv_link *link, struct hp_port *port)
{
    const struct segment *stray = &link->stray;
    struct segment reset = {.seq = stray->ack, .flags = RST};
    if (!(stray->flags & ACK))
        reset = (struct segment){.ack = stray->seq + segment_length(stray), .flags = RST | ACK};
    struct hp_priv_frame_source source = {link->source.mac, link->source.vlan_id, stray->to};
    struct segment_template template = {.ip_id = 0};
    hp_priv_segment_prepare(&template, &source, stray->from);
    link->has_stray = false;
    unsigned char *frame = port->ops->reserve_frame(port);
    if (frame)
        port->ops->commit_frame(port, segment_write(frame, &template, link->stray_mac, &reset));
}
