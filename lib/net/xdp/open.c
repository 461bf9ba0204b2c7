/* The AF_XDP port's life: opening, watching and closing. */
#include "base/bits.h"
#include "base/fail.h"
#include "host/arena/arena.h"
#include "net/routes.h"
#include "net/xdp/filter.h"
#include "net/xdp/xdp.h"
#include "os/os.h"

#include <linux/bpf.h>
#include <stdio.h>
#include <xdp/libxdp.h>

#define MAX_FRAMES ((size_t)1 << 20)

static void xdp_read_counters(struct hp_port *port, struct hp_port_counters *counters)
{
    const struct xdp_port *self = (struct xdp_port *)port;
    struct xdp_program_counts counts = hp_priv_xdp_read_counts(&self->program);
    counters->send_dropped = self->send_dropped;
    counters->send_kicks = self->kicks;
    counters->rx_malformed = self->malformed + counts.fragments;
    counters->rx_wrong_queue = counts.wrong_queue;

    struct xdp_statistics kernel;
    socklen_t size = sizeof kernel;
    if (getsockopt(self->fd, SOL_XDP, XDP_STATISTICS, &kernel, &size) || size < sizeof kernel)
        return;
    counters->send_dropped += kernel.tx_invalid_descs;
    counters->rx_dropped = kernel.rx_dropped;
    counters->rx_ring_full = kernel.rx_ring_full;
    counters->rx_no_buffer = kernel.rx_fill_ring_empty_descs;
}

static void xdp_close(struct hp_port *port)
{
    struct xdp_port *self = (struct xdp_port *)port;
    hp_priv_udp_close(&self->held);
    hp_priv_xdp_unload(&self->program);
    hp_priv_xdp_unbind(self);
}

static const struct hp_port_ops xdp_ops = {
    .receive = hp_priv_xdp_receive,
    .release = hp_priv_xdp_release,
    .reserve = hp_priv_xdp_reserve,
    .commit = hp_priv_xdp_commit,
    .abort = hp_priv_xdp_abort,
    .idle = hp_priv_xdp_idle,
    .read_counters = xdp_read_counters,
    .close = xdp_close,
    .link = hp_priv_xdp_link,
    .reserve_frame = hp_priv_xdp_reserve_frame,
    .commit_frame = hp_priv_xdp_commit_frame,
    .check = hp_xdp_check,
};

static int choose(struct hp_xdp_opts *chosen, const struct hp_xdp_opts *opts, struct hp_error *err)
{
    *chosen = opts ? *opts : (struct hp_xdp_opts){0};
    if (!chosen->rx_frames)
        chosen->rx_frames = 4096;
    if (!chosen->tx_frames)
        chosen->tx_frames = 512;
    if (!chosen->frame_bytes)
        chosen->frame_bytes = 2048;

    if ((unsigned)chosen->mode > HP_XDP_GENERIC || (unsigned)chosen->wait > HP_WAIT_BUSY_POLL)
        return hp_priv_invalid(err, "opts.mode or opts.wait is none of its enum's values");
    if (!is_power_of_two(chosen->rx_frames) || chosen->rx_frames < 64 ||
        chosen->rx_frames > MAX_FRAMES || !is_power_of_two(chosen->tx_frames) ||
        chosen->tx_frames < 2 || chosen->tx_frames > MAX_FRAMES)
        return hp_priv_invalid(err,
                               "AF_XDP needs powers of two up to 2^20, from 64 frames to receive "
                               "and 2 to send, not %zu and %zu",
                               chosen->rx_frames, chosen->tx_frames);
    if (chosen->frame_bytes != 2048 && chosen->frame_bytes != 4096)
        return hp_priv_invalid(err, "a frame has 2048 or 4096 bytes, not %zu", chosen->frame_bytes);
    if (chosen->queue >= FILTER_MAX_QUEUES || chosen->vlan_id > MAX_VLAN_ID)
        return hp_priv_invalid(err, "the queue must be below %d and the VLAN at most %d",
                               FILTER_MAX_QUEUES, MAX_VLAN_ID);
    if (chosen->next_hop_mac[0] & 1)
        return hp_priv_invalid(err, "the next hop's MAC cannot be broadcast or multicast");
    return 0;
}

/* One piece that starts on a page: the frames, the port, then the stack of free frames. */
static size_t frames_bytes(const struct hp_xdp_opts *opts)
{
    return round_up((opts->rx_frames + opts->tx_frames) * opts->frame_bytes, hp_priv_page_bytes());
}

static size_t total_bytes(const struct hp_xdp_opts *opts)
{
    return frames_bytes(opts) + sizeof(struct xdp_port) + opts->tx_frames * sizeof(uint64_t);
}

size_t hp_xdp_footprint(const struct hp_xdp_opts *opts)
{
    struct hp_xdp_opts chosen;
    return choose(&chosen, opts, NULL) ? 0 : total_bytes(&chosen) + hp_priv_page_bytes();
}

static int check_device(struct xdp_port *self, const struct hp_routes *routes, struct hp_error *err)
{
    struct hp_priv_device *device = &self->device;
    int rc = hp_priv_device_read(device, routes->iface, err);
    if (rc)
        return rc;
    if (self->opts.vlan_id && device->source.vlan_id &&
        self->opts.vlan_id != device->source.vlan_id)
        return hp_priv_invalid(err, "%s is VLAN %u, not %u", routes->iface, device->source.vlan_id,
                               self->opts.vlan_id);
    if (self->opts.vlan_id)
        device->source.vlan_id = self->opts.vlan_id;

    size_t max_mtu =
        self->opts.frame_bytes - XDP_PACKET_HEADROOM - ETHERNET_BYTES - VLAN_BYTES * 2UL;
    if (device->mtu > max_mtu)
        return hp_priv_fail(err, -EMSGSIZE, HP_CAUSE_INTERFACE,
                            "lower the MTU, or use frames of 4096 bytes",
                            "the MTU of %s is %u, and frames of %zu bytes hold %zu", routes->iface,
                            device->mtu, self->opts.frame_bytes, max_mtu);
    return 0;
}

static int prepare_sends(struct xdp_port *self, const struct hp_routes *routes,
                         struct hp_error *err)
{
    struct hp_priv_frame_source *source = &self->device.source;
    source->endpoint.port = self->held.source.port;
    if (self->held.source.ip)
        source->endpoint.ip = self->held.source.ip;
    if (routes->destination_count && !source->endpoint.ip)
        return hp_priv_fail(err, -EADDRNOTAVAIL, HP_CAUSE_ADDRESS, "give it one with `ip address`",
                            "%s has no IPv4 address to send from", routes->iface);

    uint64_t timeout_ns = self->opts.timeout_ns ? self->opts.timeout_ns : NEXT_HOP_TIMEOUT_NS;
    int rc = 0;
    for (size_t i = 0; !rc && i < routes->destination_count; i++) {
        struct hp_endpoint to = self->destinations[i] = routes->destinations[i];
        uint64_t *mac = &self->templates[i].next_hop_mac;
        hp_priv_frame_prepare(&self->templates[i], source, to, ttl_for(routes, to));
        if (!*mac)
            *mac = load_mac(self->opts.next_hop_mac);
        if (!*mac)
            rc = hp_priv_device_next_hop(&self->device, to.ip, timeout_ns, mac, err);
    }
    return rc;
}

static void finish(struct xdp_port *self, const struct hp_routes *routes)
{
    static const char *const modes[] = {"", "native, zero-copy", "native, copy", "generic, copy"};
    static const char *const waits[] = {"", ", blocking", ", busy-poll"};
    const struct hp_xdp_opts *opts = &self->opts;
    snprintf(self->mode, sizeof self->mode, "%s%s", modes[self->info.mode], waits[opts->wait]);
    self->port = (struct hp_port){.ops = &xdp_ops,
                                  .destination_count = routes->destination_count,
                                  .max_payload_bytes = self->device.mtu - IP_BYTES - UDP_BYTES,
                                  .name = "xdp",
                                  .mode = self->mode};
    self->info.program_id = self->program.id;
    self->info.vlan_id = self->device.source.vlan_id;
    self->info.source = self->device.source.endpoint;
    self->header_bytes = (uint32_t)header_bytes_for(self->info.vlan_id);
    self->verify = HP_PRIV_VERIFY_IP | (opts->verify_udp_checksums ? HP_PRIV_VERIFY_UDP : 0);
    hp_priv_xdp_init_link(self);
    self->free_tx = (uint64_t *)(self + 1);
    while (self->free_tx_count < opts->tx_frames) {
        self->free_tx[self->free_tx_count] =
            (opts->rx_frames + self->free_tx_count) * opts->frame_bytes;
        self->free_tx_count++;
    }
}

static int set_up(struct xdp_port *self, const struct hp_routes *routes, struct hp_error *err)
{
    uint64_t timeout_ns = self->opts.timeout_ns ? self->opts.timeout_ns : CARRIER_TIMEOUT_NS;
    int rc = check_device(self, routes, err);
    if (!rc)
        rc = hp_priv_xdp_load(&self->program, err);
    if (!rc)
        rc = hp_priv_xdp_bind(self, err);
    if (!rc)
        rc = hp_priv_device_await_carrier(&self->device, timeout_ns, err);
    /* Joined only now, since a report sent while the link was resetting would be lost. */
    if (!rc)
        rc = hp_priv_udp_open(&self->held, routes, err);
    if (!rc)
        rc = prepare_sends(self, routes, err);
    if (!rc)
        rc = hp_priv_xdp_steer(&self->program, routes, self->device.source.vlan_id,
                               self->opts.queue, self->fd, err);
    return rc;
}

int hp_xdp_open(struct hp_port **port, struct hp_arena *arena, const struct hp_routes *routes,
                const struct hp_xdp_opts *opts, struct hp_error *err)
{
    size_t used_bytes = arena->used_bytes;
    struct hp_xdp_opts chosen;
    void *memory;
    *port = NULL;
    hp_priv_reserve_standard_streams();
    int rc = hp_priv_routes_check(routes, err);
    if (!rc)
        rc = choose(&chosen, opts, err);
    if (!rc)
        rc = hp_priv_arena_take(&memory, arena, total_bytes(&chosen), hp_priv_page_bytes(),
                                "an AF_XDP port", err);
    if (rc)
        return rc;

    struct xdp_port *self = memset((char *)memory + frames_bytes(&chosen), 0, sizeof *self);
    self->frames = memory;
    self->opts = chosen;
    self->program.link_fd = -1;

    /* Both libraries print to stderr unless told not to. */
    libbpf_print_fn_t bpf_printer = libbpf_set_print(NULL);
    libxdp_print_fn_t xdp_printer = libxdp_set_print(NULL);
    rc = set_up(self, routes, err);
    libxdp_set_print(xdp_printer);
    libbpf_set_print(bpf_printer);
    if (rc) {
        xdp_close(&self->port);
        arena->used_bytes = used_bytes;
        return rc;
    }
    finish(self, routes);
    *port = &self->port;
    return 0;
}

const struct hp_xdp_info *hp_xdp_get_info(const struct hp_port *port)
{
    return port->ops == &xdp_ops ? &((const struct xdp_port *)port)->info : NULL;
}

static int refresh_next_hops(struct xdp_port *self, struct hp_error *err)
{
    int rc = hp_priv_xdp_refresh_peers(self, err);
    for (size_t i = 0; i < self->port.destination_count; i++) {
        if (hp_endpoint_is_multicast(self->destinations[i]) || load_mac(self->opts.next_hop_mac))
            continue;
        int failure = hp_priv_device_follow_next_hop(&self->device, self->destinations[i].ip,
                                                     &self->templates[i].next_hop_mac, err);
        rc = failure ? failure : rc;
    }
    return rc;
}

static int check_steering(struct xdp_port *self, struct hp_error *err)
{
    struct xdp_program_counts counts = hp_priv_xdp_read_counts(&self->program);
    if (counts.wrong_queue == self->wrong_queue_reported || counts.wrong_queue == HP_COUNT_UNKNOWN)
        return 0;
    self->wrong_queue_reported = counts.wrong_queue;
    const char *name = self->device.name;
    hp_error_set(err, -EXDEV, HP_CAUSE_INTERFACE, NULL,
                 "%llu packets went to other queues of %s, most to %u, and the port reads queue %u",
                 (unsigned long long)counts.wrong_queue, name, counts.busiest_wrong_queue,
                 self->opts.queue);
    hp_priv_advise(err,
                   "ethtool -L %s combined 1; or ethtool -K %s ntuple on, then for each line: "
                   "ethtool -N %s flow-type udp4 (or tcp4) dst-ip ADDRESS dst-port PORT action %u",
                   name, name, name, self->opts.queue);
    return -EXDEV;
}

static int check_busy_poll(const struct xdp_port *self, struct hp_error *err)
{
    unsigned napi_id = 0;
    socklen_t size = sizeof napi_id;
    if (self->opts.wait != HP_WAIT_BUSY_POLL ||
        !__atomic_load_n(self->rx.producer, __ATOMIC_RELAXED) ||
        getsockopt(self->fd, SOL_SOCKET, SO_INCOMING_NAPI_ID, &napi_id, &size) || napi_id)
        return 0;
    return hp_priv_fail(err, -ENOTSUP, HP_CAUSE_UNSUPPORTED,
                        "spin instead, and reset the device's two busy-poll settings to 0",
                        "busy polling does nothing: queue %u of %s has no NAPI id",
                        self->opts.queue, self->device.name);
}

int hp_xdp_check(struct hp_port *port, struct hp_error *err)
{
    if (port->ops != &xdp_ops)
        return hp_priv_invalid(err, "a %s port is no AF_XDP port", port->name);
    struct xdp_port *self = (struct xdp_port *)port;
    int rc = hp_priv_device_await_carrier(&self->device, 0, err);
    if (!rc)
        rc = refresh_next_hops(self, err);
    if (!rc)
        rc = check_steering(self, err);
    if (!rc)
        rc = hp_priv_xdp_check_deferral(self, err);
    return rc ? rc : check_busy_poll(self, err);
}
