/* The DPDK port's part in a TCP connection: steering, and the next hop. */
#include "net/dpdk/dpdk.h"

#include <rte_flow.h>

static void detach(struct hp_priv_link *link, size_t slot, struct hp_endpoint local)
{
    struct dpdk_port *self = (struct dpdk_port *)link->port;
    (void)local;
    if (self->connection_rules[slot])
        rte_flow_destroy(self->id, self->connection_rules[slot], &(struct rte_flow_error){0});
    self->connection_rules[slot] = NULL;
    self->peer_hop_ips[slot] = 0;
    hp_priv_next_hops_remove(&self->kernel_hops, NEXT_HOP_OF_CONNECTION(slot));
}

/* With no kernel to ask, the next hop stays unknown until the connection solicits it. Waiting for
 * the answer here would lose the feed's packets meanwhile.
 */
static void attach_alone(struct dpdk_port *self, size_t slot, uint32_t peer_ip)
{
    uint64_t mac = load_mac(self->opts.next_hop_mac);
    uint32_t hop_ip = mac ? 0 : hp_priv_dpdk_next_hop_ip(self, peer_ip);
    for (size_t i = 0; !mac && i < self->port.destination_count; i++)
        if (self->next_hops[i].ip == hop_ip)
            mac = self->templates[i].next_hop_mac;
    self->peer_hop_ips[slot] = hop_ip;
    self->link.next_hop_macs[slot] = mac;
}

static int attach(struct hp_priv_link *link, size_t slot, struct hp_endpoint local,
                  uint32_t peer_ip, struct hp_error *err)
{
    struct dpdk_port *self = (struct dpdk_port *)link->port;
    if (self->own_stack) {
        attach_alone(self, slot, peer_ip);
        return 0;
    }
    int rc = hp_priv_next_hops_add(&self->kernel_hops, NEXT_HOP_OF_CONNECTION(slot), peer_ip,
                                   &link->next_hop_macs[slot], err);
    if (!rc && self->info.isolated)
        rc = hp_priv_dpdk_steer(self, IPPROTO_TCP, local, &self->connection_rules[slot], err);
    if (rc)
        detach(link, slot, local);
    return rc;
}

static void solicit(struct hp_priv_link *link, size_t slot)
{
    struct dpdk_port *self = (struct dpdk_port *)link->port;
    if (self->peer_hop_ips[slot])
        hp_priv_dpdk_ask(self, self->peer_hop_ips[slot]);
}

void hp_priv_dpdk_init_link(struct dpdk_port *self)
{
    static const struct link_ops ops = {attach, detach, solicit};
    self->link = (struct hp_priv_link){.ops = &ops,
                                       .port = &self->port,
                                       .source = self->source,
                                       .mtu = self->port.max_payload_bytes + IP_BYTES + UDP_BYTES,
                                       .has_kernel = !self->own_stack,
                                       .resets_strays = self->own_stack && self->owns_device};
}

struct hp_priv_link *hp_priv_dpdk_link(struct hp_port *port)
{
    return &((struct dpdk_port *)port)->link;
}
