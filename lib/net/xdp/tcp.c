/* The AF_XDP port's part in a TCP connection: steering, and the next hop. */
#include "base/fail.h"
#include "net/xdp/filter.h"
#include "net/xdp/xdp.h"

#include <bpf/bpf.h>

static struct filter_key key_of(struct hp_endpoint local)
{
    return (struct filter_key){htonl(local.ip), htons(local.port), IPPROTO_TCP};
}

static void set_peer(struct xdp_port *self, size_t slot, uint32_t ip, uint64_t mac)
{
    pthread_mutex_lock(&self->peers_lock);
    self->peer_ips[slot] = ip;
    self->link.next_hop_macs[slot] = mac;
    pthread_mutex_unlock(&self->peers_lock);
}

static int attach(struct hp_priv_link *link, size_t slot, struct hp_endpoint local,
                  uint32_t peer_ip, struct hp_error *err)
{
    struct xdp_port *self = (struct xdp_port *)link->port;
    uint64_t timeout_ns = self->opts.timeout_ns ? self->opts.timeout_ns : NEXT_HOP_TIMEOUT_NS;
    uint64_t mac = load_mac(self->opts.next_hop_mac);
    bool is_fixed = mac;
    int rc = is_fixed ? 0 : hp_priv_device_next_hop(&self->device, peer_ip, timeout_ns, &mac, err);
    if (rc)
        return rc;

    struct filter_key key = key_of(local);
    struct filter_line value = {.vlan_id = (uint16_t)link->source.vlan_id};
    if ((rc = bpf_map_update_elem(self->program.lines_fd, &key, &value, BPF_ANY)))
        return hp_priv_system(err, -rc, "cannot give the connection to the XDP program");
    set_peer(self, slot, is_fixed ? 0 : peer_ip, mac);
    return 0;
}

static void detach(struct hp_priv_link *link, size_t slot, struct hp_endpoint local)
{
    struct xdp_port *self = (struct xdp_port *)link->port;
    struct filter_key key = key_of(local);
    bpf_map_delete_elem(self->program.lines_fd, &key);
    set_peer(self, slot, 0, 0);
}

void hp_priv_xdp_init_link(struct xdp_port *self)
{
    static const struct link_ops ops = {.attach = attach, .detach = detach};
    self->peers_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    self->link = (struct hp_priv_link){.ops = &ops,
                                       .port = &self->port,
                                       .source = self->device.source,
                                       .mtu = self->device.mtu,
                                       .has_kernel = true};
}

struct hp_priv_link *hp_priv_xdp_link(struct hp_port *port)
{
    return &((struct xdp_port *)port)->link;
}

int hp_priv_xdp_refresh_peers(struct xdp_port *self, struct hp_error *err)
{
    int rc = 0;
    pthread_mutex_lock(&self->peers_lock);
    for (size_t slot = 0; slot < HP_TCP_MAX_PER_PORT; slot++) {
        int failure = self->peer_ips[slot]
                          ? hp_priv_device_follow_next_hop(&self->device, self->peer_ips[slot],
                                                           &self->link.next_hop_macs[slot], err)
                          : 0;
        rc = failure ? failure : rc;
    }
    pthread_mutex_unlock(&self->peers_lock);
    return rc;
}
