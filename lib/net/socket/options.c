#include "net/socket/options.h"
#include "base/fail.h"
#include "net/routes.h"

#include <linux/net_tstamp.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <stdio.h>
#include <sys/ioctl.h>

#define MAX_RX_PACKETS 65536
#define MAX_BUFFER_BYTES ((size_t)1 << 30)
#define MAX_BUSY_POLL_US 1000000

int hp_priv_socket_choose(struct hp_socket_opts *chosen, const struct hp_socket_opts *opts,
                          struct hp_error *err)
{
    *chosen = opts ? *opts : (struct hp_socket_opts){0};
    if (!chosen->max_payload_bytes)
        chosen->max_payload_bytes = 2048;
    if (!chosen->rx_packets)
        chosen->rx_packets = 64;
    if (!chosen->busy_poll_us)
        chosen->busy_poll_us = 50;

    if ((unsigned)chosen->wait > HP_WAIT_BUSY_POLL ||
        (unsigned)chosen->stamps > HP_SOCKET_STAMPS_OFF)
        return hp_priv_invalid(err, "opts.wait or opts.stamps is none of its enum's values");
    if (chosen->max_payload_bytes > MAX_PAYLOAD_BYTES || chosen->rx_packets > MAX_RX_PACKETS)
        return hp_priv_invalid(
            err, "a socket port holds up to %d packets of %d bytes, not %zu of %zu", MAX_RX_PACKETS,
            MAX_PAYLOAD_BYTES, chosen->rx_packets, chosen->max_payload_bytes);
    if (chosen->receive_buffer_bytes > MAX_BUFFER_BYTES ||
        chosen->send_buffer_bytes > MAX_BUFFER_BYTES || chosen->busy_poll_us > MAX_BUSY_POLL_US)
        return hp_priv_invalid(err, "a socket's buffer is at most 1 GiB, and busy polling 1 s");
    return 0;
}

static int get_option(int fd, int name)
{
    int value = 0;
    socklen_t size = sizeof value;
    getsockopt(fd, SOL_SOCKET, name, &value, &size);
    return value;
}

struct buffer_kind {
    int option, forcing_option;
    const char *name, *sysctl;
};

static int size_buffer(int fd, struct buffer_kind kind, size_t wanted_bytes, bool allow_smaller,
                       size_t *got_bytes, struct hp_error *err)
{
    if (wanted_bytes && hp_priv_set_option(fd, SOL_SOCKET, kind.forcing_option, (int)wanted_bytes))
        hp_priv_set_option(fd, SOL_SOCKET, kind.option, (int)wanted_bytes);

    /* The kernel caps the size in silence, and doubles it to cover its own bookkeeping. */
    *got_bytes = ((size_t)get_option(fd, kind.option) + 1) / 2;
    if (*got_bytes + 1 >= wanted_bytes || allow_smaller)
        return 0;
    hp_error_set(err, -ENOBUFS, HP_CAUSE_NO_SPACE, NULL, "asked for a %s buffer of %s and got %s",
                 kind.name, hp_priv_size(wanted_bytes).text, hp_priv_size(*got_bytes).text);
    hp_priv_advise(err, "sysctl %s=%zu, or grant CAP_NET_ADMIN", kind.sysctl, wanted_bytes);
    return -ENOBUFS;
}

/* The setting belongs to the whole device and PTP relies on it, so it is read and never changed. */
static int check_nic_stamps(int fd, const char *iface, struct hp_error *err)
{
    if (!iface)
        return hp_priv_invalid(err, "hardware stamps need an interface, and none was given");
    struct hwtstamp_config config = {0};
    struct ifreq request = {.ifr_data = (void *)&config};
    snprintf(request.ifr_name, sizeof request.ifr_name, "%s", iface);
    if (!ioctl(fd, SIOCGHWTSTAMP, &request) && config.rx_filter == HWTSTAMP_FILTER_ALL)
        return 0;
    hp_error_set(err, -ENOTSUP, HP_CAUSE_UNSUPPORTED, NULL,
                 "%s does not stamp all arriving packets in hardware", iface);
    hp_priv_advise(err, "if `ethtool -T %s` lists the filter \"all\": hwstamp_ctl -i %s -r 1",
                   iface, iface);
    return -ENOTSUP;
}

static int turn_on_stamps(int fd, const char *iface, enum hp_socket_stamps stamps,
                          struct hp_error *err)
{
    if (stamps == HP_SOCKET_STAMPS_OFF)
        return 0;
    int flags = SOF_TIMESTAMPING_RX_SOFTWARE | SOF_TIMESTAMPING_SOFTWARE;
    if (stamps == HP_SOCKET_STAMPS_SOFTWARE) {
        /* A user-space stack may refuse; its packets then say that they have no stamp. */
        hp_priv_set_option(fd, SOL_SOCKET, SO_TIMESTAMPING, flags);
        return 0;
    }
    flags = SOF_TIMESTAMPING_RX_HARDWARE | SOF_TIMESTAMPING_RAW_HARDWARE;
    int rc = check_nic_stamps(fd, iface, err);
    if (!rc && hp_priv_set_option(fd, SOL_SOCKET, SO_TIMESTAMPING, flags))
        rc = hp_priv_system(err, errno, "cannot turn on hardware stamps");
    return rc;
}

static int turn_on_busy_poll(int fd, unsigned busy_poll_us, struct hp_error *err)
{
    int rc = hp_priv_set_option(fd, SOL_SOCKET, SO_BUSY_POLL, (int)busy_poll_us);
    if (rc) {
        rc = hp_priv_system(err, -rc, "cannot set SO_BUSY_POLL to %u", busy_poll_us);
        hp_priv_advise(err, "grant CAP_NET_ADMIN, or sysctl net.core.busy_read=%u", busy_poll_us);
    }
    return rc;
}

int hp_priv_socket_apply(const struct hp_priv_udp_sockets *sockets, const struct hp_routes *routes,
                         const struct hp_socket_opts *opts, struct hp_socket_info *info,
                         struct hp_error *err)
{
    static const struct buffer_kind receive = {SO_RCVBUF, SO_RCVBUFFORCE, "receive",
                                               "net.core.rmem_max"};
    static const struct buffer_kind send = {SO_SNDBUF, SO_SNDBUFFORCE, "send", "net.core.wmem_max"};

    *info = (struct hp_socket_info){.source = sockets->source};
    int rc = size_buffer(sockets->sender, send, opts->send_buffer_bytes,
                         opts->allow_smaller_buffers, &info->send_buffer_bytes, err);
    for (size_t line = 0; !rc && line < routes->line_count; line++) {
        int fd = sockets->fds[line].fd;
        rc = size_buffer(fd, receive, opts->receive_buffer_bytes, opts->allow_smaller_buffers,
                         &info->receive_buffer_bytes, err);
        if (!rc)
            rc = turn_on_stamps(fd, routes->iface, opts->stamps, err);
        if (!rc && opts->wait == HP_WAIT_BUSY_POLL)
            rc = turn_on_busy_poll(fd, opts->busy_poll_us, err);
        info->busy_poll_us = (unsigned)get_option(fd, SO_BUSY_POLL);
    }
    return rc;
}
