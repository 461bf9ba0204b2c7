#include "base/fail.h"
#include "net/xdp/xdp.h"
#include "os/os.h"

#include <fcntl.h>

#define BUSY_POLL_US 20
#define BUSY_POLL_BUDGET 64

void hp_priv_xdp_unbind(struct xdp_port *self)
{
    if (self->socket)
        xsk_socket__delete(self->socket);
    if (self->umem)
        xsk_umem__delete(self->umem);
    self->socket = NULL;
    self->umem = NULL;
}

static size_t frames_bytes(const struct hp_xdp_opts *opts)
{
    return (opts->rx_frames + opts->tx_frames) * opts->frame_bytes;
}

static int register_frames(struct xdp_port *self, struct hp_error *err)
{
    const struct hp_xdp_opts *opts = &self->opts;
    struct xsk_umem_config config = {.fill_size = 2 * (uint32_t)opts->rx_frames,
                                     .comp_size = (uint32_t)opts->tx_frames,
                                     .frame_size = (uint32_t)opts->frame_bytes};
    /* libxdp keeps the cached positions of an earlier attempt. */
    self->fill = self->tx = (struct xsk_ring_prod){0};
    self->completions = self->rx = (struct xsk_ring_cons){0};
    int rc = xsk_umem__create(&self->umem, self->frames, frames_bytes(opts), &self->fill,
                              &self->completions, &config);
    if (rc == -EPERM)
        return hp_priv_xdp_refused("make an AF_XDP socket", err);
    if (rc == -ENOBUFS)
        return hp_priv_memlock_error(frames_bytes(opts), "the AF_XDP frames", err);
    if (rc)
        return hp_priv_system(err, -rc, "cannot make an AF_XDP socket");

    /* libxdp leaves it inheritable, and a child would keep the queue. */
    self->fd = xsk_umem__fd(self->umem);
    fcntl(self->fd, F_SETFD, FD_CLOEXEC);

    /* Before the bind: a zero-copy driver takes its buffers right then. */
    uint32_t at = 0;
    uint32_t count = (uint32_t)opts->rx_frames;
    xsk_ring_prod__reserve(&self->fill, count, &at);
    for (uint32_t i = 0; i < count; i++)
        *xsk_ring_prod__fill_addr(&self->fill, at + i) = i * opts->frame_bytes;
    xsk_ring_prod__submit(&self->fill, count);
    return 0;
}

static int refuse_bind(const struct xdp_port *self, int rc, bool zero_copy, struct hp_error *err)
{
    const char *name = self->device.name;
    if (rc == -EBUSY)
        return hp_priv_fail(err, rc, HP_CAUSE_BUSY, "`ss --xdp -p` names its owner",
                            "queue %u of %s already has an AF_XDP socket", self->opts.queue, name);
    if (rc == -EINVAL && !zero_copy)
        return hp_priv_fail(err, rc, HP_CAUSE_INTERFACE, "`ethtool -l` shows how many it has",
                            "%s has no queue %u", name, self->opts.queue);
    errno = -rc;
    return hp_priv_fail(err, -ENOTSUP, HP_CAUSE_UNSUPPORTED,
                        zero_copy ? "allow copy mode; on Solarflare use Onload or DPDK" : NULL,
                        "cannot bind queue %u of %s in %s mode: %m", self->opts.queue, name,
                        zero_copy ? "zero-copy" : "copy");
}

/* Always with a flag: without one the kernel would choose a mode in silence. */
static int bind_queue(struct xdp_port *self, bool zero_copy, struct hp_error *err)
{
    struct xsk_socket_config config = {
        .rx_size = (uint32_t)self->opts.rx_frames,
        .tx_size = 2 * (uint32_t)self->opts.tx_frames,
        .libxdp_flags = XSK_LIBXDP_FLAGS__INHIBIT_PROG_LOAD,
        .bind_flags = (uint16_t)(XDP_USE_NEED_WAKEUP | (zero_copy ? XDP_ZEROCOPY : XDP_COPY)),
    };
    int rc = -EBUSY;
    for (int i = 0; i < XDP_BUSY_RETRIES && rc == -EBUSY; i++) {
        hp_priv_sleep_ns(i ? XDP_BUSY_PAUSE_NS : 0);
        rc = register_frames(self, err);
        if (rc)
            return rc;
        rc = xsk_socket__create(&self->socket, self->device.name, self->opts.queue, self->umem,
                                &self->rx, &self->tx, &config);
        /* Some drivers accept a bind whose every send they will then refuse. */
        if (!rc && sendto(self->fd, NULL, 0, MSG_DONTWAIT, NULL, 0) < 0 &&
            (errno == ENXIO || errno == EINVAL))
            rc = -errno;
        if (rc)
            hp_priv_xdp_unbind(self);
    }
    return rc ? refuse_bind(self, rc, zero_copy, err) : 0;
}

static int try_mode(struct xdp_port *self, enum hp_xdp_mode mode, struct hp_error *err)
{
    int rc = 0;
    if (mode == HP_XDP_GENERIC)
        hp_priv_xdp_detach(&self->program);
    if (self->program.link_fd < 0)
        rc = hp_priv_xdp_attach(&self->program, &self->device, mode != HP_XDP_GENERIC, err);
    if (!rc)
        rc = bind_queue(self, mode == HP_XDP_ZERO_COPY, err);
    if (rc)
        return rc;

    struct xdp_options got = {0};
    socklen_t size = sizeof got;
    getsockopt(self->fd, SOL_XDP, XDP_OPTIONS, &got, &size);
    if (mode == HP_XDP_ZERO_COPY && !(got.flags & XDP_OPTIONS_ZEROCOPY)) {
        hp_priv_xdp_unbind(self);
        return refuse_bind(self, -EOPNOTSUPP, true, err);
    }
    self->info.mode = mode;
    return 0;
}

int hp_priv_xdp_check_deferral(const struct xdp_port *self, struct hp_error *err)
{
    const char *name = self->device.name;
    bool polling = self->opts.wait == HP_WAIT_BUSY_POLL;
    long deferrals = 0;
    long flush_ns = 0;
    hp_priv_read_number(&deferrals, "/sys/class/net/%s/napi_defer_hard_irqs", name);
    hp_priv_read_number(&flush_ns, "/sys/class/net/%s/gro_flush_timeout", name);
    if (polling == (deferrals && flush_ns))
        return 0;
    if (polling)
        hp_error_set(err, -ENOTSUP, HP_CAUSE_INTERFACE, NULL,
                     "busy polling needs %s to defer its interrupts, and it does not", name);
    else
        hp_error_set(err, -ENOTSUP, HP_CAUSE_INTERFACE, NULL,
                     "%s defers its interrupts and nobody polls it, so packets wait up to %ld ns",
                     name, flush_ns);
    hp_priv_advise(
        err, "cd /sys/class/net/%s; echo %d > napi_defer_hard_irqs; echo %d > gro_flush_timeout",
        name, polling ? 2 : 0, polling ? 200000 : 0);
    return -ENOTSUP;
}

static int turn_on_busy_poll(const struct xdp_port *self, struct hp_error *err)
{
    if (hp_priv_xdp_check_deferral(self, err))
        return -ENOTSUP;
    if (hp_priv_set_option(self->fd, SOL_SOCKET, SO_PREFER_BUSY_POLL, 1) ||
        hp_priv_set_option(self->fd, SOL_SOCKET, SO_BUSY_POLL, BUSY_POLL_US) ||
        hp_priv_set_option(self->fd, SOL_SOCKET, SO_BUSY_POLL_BUDGET, BUSY_POLL_BUDGET))
        return hp_priv_system(err, errno, "cannot turn on busy polling, which needs Linux 5.11");
    return 0;
}

int hp_priv_xdp_bind(struct xdp_port *self, struct hp_error *err)
{
    enum hp_xdp_mode wanted = self->opts.mode;
    struct hp_error latest;
    int rc = try_mode(self, wanted ? wanted : HP_XDP_ZERO_COPY, &latest);
    for (enum hp_xdp_mode mode = HP_XDP_COPY; !wanted && rc == -ENOTSUP && mode <= HP_XDP_GENERIC;
         mode++)
        rc = try_mode(self, mode, &latest);
    if (rc && err)
        *err = latest;
    if (!rc && self->opts.wait == HP_WAIT_BUSY_POLL)
        rc = turn_on_busy_poll(self, err);
    return rc;
}
