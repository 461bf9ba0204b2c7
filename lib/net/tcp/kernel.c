/* The back end on a kernel socket. All are plain libc calls, which Onload and its kin take over. */
#include "base/bits.h"
#include "base/fail.h"
#include "base/units.h"
#include "net/routes.h"
#include "net/tcp/base.h"
#include "net/udp.h"

#include <linux/sockios.h>
#include <linux/tcp.h>
#include <sys/ioctl.h>
#include <unistd.h>

/* From the kernel's list of states, which its own header for programs leaves out. */
#define KERNEL_STATE_CLOSE 7
#define MAX_KEEPALIVE_S 32767

struct kernel_tcp {
    struct tcp_base base;
    int fd, listener; /* -1 while there is none */
    uint32_t wanted_ip;
    bool listens;
    bool owes_ack;
    bool peer_closed, sent_fin;
    uint64_t earlier_resends; /* of the connections before this one */
};
const size_t hp_priv_kernel_tcp_bytes = sizeof(struct kernel_tcp);

static struct kernel_tcp *from_tcp(struct hp_tcp *tcp)
{
    return (struct kernel_tcp *)tcp;
}

int hp_priv_tcp_bind(struct hp_endpoint *local, bool reuses, struct hp_error *err)
{
    struct sockaddr_in address = to_sockaddr(*local);
    socklen_t size = sizeof address;
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd >= 0 && !hp_priv_set_option(fd, SOL_SOCKET, SO_REUSEADDR, reuses) &&
        !bind(fd, (struct sockaddr *)&address, size) &&
        !getsockname(fd, (struct sockaddr *)&address, &size)) {
        *local = from_sockaddr(&address);
        return fd;
    }
    int rc = hp_priv_system(err, errno, "cannot bind TCP to %s",
                            hp_priv_address(local->ip, local->port).text);
    if (rc == -EADDRINUSE)
        hp_priv_advise(err, "`ss -tanp` names the program that has it");
    else if (rc == -EADDRNOTAVAIL)
        hp_priv_advise(err, "`ip address` lists this host's addresses");
    if (fd >= 0)
        close(fd);
    return rc;
}

static uint64_t ask_queue(const struct kernel_tcp *self, unsigned long question)
{
    int size_bytes = 0;
    if (self->fd >= 0)
        ioctl(self->fd, question, &size_bytes);
    /* The FIN takes a sequence number, and is no byte. */
    return buffered(&self->base.tcp.out) + (uint64_t)(size_bytes - (size_bytes && self->sent_fin));
}

static bool read_info(const struct kernel_tcp *self, struct tcp_info *info)
{
    socklen_t size = sizeof *info;
    *info = (struct tcp_info){0};
    return self->fd >= 0 && !getsockopt(self->fd, IPPROTO_TCP, TCP_INFO, info, &size);
}

static void end(struct kernel_tcp *self, int error)
{
    struct tcp_info info;
    bool connected = self->base.tcp.state != HP_TCP_CONNECTING;
    /* EPIPE is how Linux reports a reset that follows a FIN. */
    tcp_note_end(&self->base, error == -EPIPE ? -ECONNRESET : error,
                 connected ? ask_queue(self, SIOCOUTQ) : 0);
    read_info(self, &info);
    self->earlier_resends += info.tcpi_total_retrans;
    if (self->fd >= 0)
        close(self->fd);
    self->fd = -1;
}

static int seconds_of(uint64_t ns)
{
    return (int)min_u64(max_u64(ns / NS_PER_S, 1), MAX_KEEPALIVE_S);
}

/* With no lingering, a close is a reset, also when the process is killed. After a plain close the
 * kernel would go on sending old orders.
 */
static int configure(const struct kernel_tcp *self)
{
    uint64_t timeout_ns = self->base.opts.timeout_ns;
    const int options[][3] = {
        {IPPROTO_TCP, TCP_NODELAY, 1},
        {SOL_SOCKET, SO_SNDBUF, (int)self->base.opts.send_bytes},
        {IPPROTO_TCP, TCP_USER_TIMEOUT, (int)(timeout_ns / NS_PER_MS)},
        {IPPROTO_TCP, TCP_KEEPIDLE, seconds_of(timeout_ns / KEEPALIVE_IDLE_DIVISOR)},
        {IPPROTO_TCP, TCP_KEEPINTVL, seconds_of(timeout_ns / KEEPALIVE_INTERVAL_DIVISOR)},
        {SOL_SOCKET, SO_KEEPALIVE, 1},
    };
    for (size_t i = 0; i < sizeof options / sizeof *options; i++) {
        int rc = hp_priv_set_option(self->fd, options[i][0], options[i][1], options[i][2]);
        if (rc)
            return rc;
    }
    const struct linger none = {.l_onoff = 1};
    return setsockopt(self->fd, SOL_SOCKET, SO_LINGER, &none, sizeof none) ? -errno : 0;
}

static int start_listening(struct kernel_tcp *self)
{
    struct hp_endpoint local = self->base.opts.local;
    int fd = self->listener >= 0 ? self->listener : hp_priv_tcp_bind(&local, true, NULL);
    if (fd < 0)
        return fd;
    self->listener = fd;
    return listen(fd, 1) ? -errno : 0;
}

static int start_connecting(struct kernel_tcp *self)
{
    struct hp_endpoint local = self->base.opts.local;
    struct sockaddr_in peer = to_sockaddr(self->base.tcp.peer);
    int fd = hp_priv_tcp_bind(&local, local.port, NULL);
    if (fd < 0)
        return fd;
    self->fd = fd;
    int rc = configure(self);
    if (!rc && connect(fd, (struct sockaddr *)&peer, sizeof peer) && errno != EINPROGRESS)
        rc = -errno;
    return rc;
}

static void kernel_start(struct hp_tcp *tcp, bool listens)
{
    struct kernel_tcp *self = from_tcp(tcp);
    self->listens = listens;
    self->owes_ack = self->peer_closed = self->sent_fin = false;
    int rc = listens ? start_listening(self) : start_connecting(self);
    if (rc)
        end(self, rc);
}

static void poll_listener(struct kernel_tcp *self)
{
    struct sockaddr_in peer = {0};
    socklen_t size = sizeof peer;
    self->fd =
        accept4(self->listener, (struct sockaddr *)&peer, &size, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (self->fd < 0)
        return;
    int rc = configure(self);
    if (rc) {
        end(self, rc);
    } else if (self->wanted_ip && self->wanted_ip != from_sockaddr(&peer).ip) {
        close(self->fd);
        self->fd = -1;
    } else {
        self->base.tcp.peer = from_sockaddr(&peer);
        self->base.tcp.state = HP_TCP_OPEN;
    }
}

static int take_error(const struct kernel_tcp *self)
{
    int error = 0;
    socklen_t size = sizeof error;
    return getsockopt(self->fd, SOL_SOCKET, SO_ERROR, &error, &size) ? -errno : -error;
}

static void poll_connecting(struct kernel_tcp *self)
{
    struct pollfd wanted = {.fd = self->fd, .events = POLLIN | POLLOUT};
    if (poll(&wanted, 1, 0) <= 0)
        return;
    /* A peer that answered and then reset has left bytes to read first. */
    int waiting_bytes = 0;
    ioctl(self->fd, SIOCINQ, &waiting_bytes);
    int error = waiting_bytes ? 0 : take_error(self);
    struct sockaddr_in local = {0};
    socklen_t size = sizeof local;
    if (error || getsockname(self->fd, (struct sockaddr *)&local, &size)) {
        end(self, error ? error : -errno);
        return;
    }
    self->base.tcp.local = from_sockaddr(&local);
    self->base.tcp.state = HP_TCP_OPEN;
}

/* Returns 0 or -errno. */
static int read_some(struct kernel_tcp *self)
{
    struct hp_tcp *tcp = &self->base.tcp;
    size_t room = tcp->in.capacity - buffered(&tcp->in);
    if (!room || self->peer_closed)
        return self->peer_closed ? take_error(self) : 0;
    ssize_t got = recv(self->fd, tcp->in.bytes + tcp->in.end, room, MSG_DONTWAIT);
    if (got < 0)
        return errno == EAGAIN || errno == EINTR ? 0 : -errno;
    tcp->in.end += (size_t)got;
    self->base.bytes_received += (uint64_t)got;
    self->owes_ack = got;
    self->peer_closed = !got;
    if (!got && tcp->state == HP_TCP_OPEN)
        tcp->state = HP_TCP_PEER_CLOSED;
    return 0;
}

static void flush(struct kernel_tcp *self)
{
    struct hp_priv_tcp_buffer *out = &self->base.tcp.out;
    ssize_t sent =
        send(self->fd, out->bytes + out->start, buffered(out), MSG_DONTWAIT | MSG_NOSIGNAL);
    if (HP_LIKELY(sent >= 0)) {
        out->start += (size_t)sent;
        self->owes_ack = false;
    } else if (errno != EAGAIN && errno != EINTR) {
        int error = -errno;
        read_some(self);
        end(self, error);
    }
}

static enum hp_send kernel_commit(struct hp_tcp *tcp)
{
    flush(from_tcp(tcp));
    return tcp->state == HP_TCP_FAILED ? HP_SEND_FAILED
           : buffered(&tcp->out)       ? HP_SEND_QUEUED
                                       : HP_SEND_SENT;
}

static void kernel_shutdown(struct hp_tcp *tcp)
{
    struct kernel_tcp *self = from_tcp(tcp);
    if (!buffered(&tcp->out) && !self->sent_fin)
        self->sent_fin = !shutdown(self->fd, SHUT_WR);
}

static void kernel_poll(struct hp_tcp *tcp, uint64_t now_ns)
{
    struct kernel_tcp *self = from_tcp(tcp);
    struct tcp_info info;
    (void)now_ns;
    if (HP_UNLIKELY(tcp->state == HP_TCP_CONNECTING))
        (self->listens ? poll_listener : poll_connecting)(self);
    if (self->fd >= 0 && buffered(&tcp->out))
        flush(self);
    if (self->fd < 0 || tcp->state == HP_TCP_CONNECTING)
        return;

    /* An even value sends the acknowledgement that is due, and leaves later ones delayed. */
    if (self->owes_ack)
        hp_priv_set_option(self->fd, IPPROTO_TCP, TCP_QUICKACK, 2);
    self->owes_ack = false;
    int error = read_some(self);
    if (HP_UNLIKELY(error)) {
        end(self, error);
    } else if (HP_UNLIKELY(tcp->state == HP_TCP_CLOSING)) {
        kernel_shutdown(tcp);
        if (self->peer_closed && read_info(self, &info) && info.tcpi_state == KERNEL_STATE_CLOSE)
            end(self, take_error(self));
    }
}

static void kernel_abort(struct hp_tcp *tcp)
{
    end(from_tcp(tcp), 0);
}

static void kernel_read_counters(struct hp_tcp *tcp, struct hp_tcp_counters *counters)
{
    const struct kernel_tcp *self = from_tcp(tcp);
    struct tcp_info info;
    bool known = read_info(self, &info) && tcp->state != HP_TCP_CONNECTING;
    counters->resends = self->earlier_resends + info.tcpi_total_retrans;
    counters->bad_segments = HP_COUNT_UNKNOWN;
    counters->round_trip_ns = known ? info.tcpi_rtt * UINT64_C(1000) : HP_COUNT_UNKNOWN;
    counters->window_bytes = known ? info.tcpi_snd_wnd : HP_COUNT_UNKNOWN;
    counters->queued_bytes = known ? ask_queue(self, SIOCOUTQNSD) : 0;
    counters->unacked_bytes = known ? ask_queue(self, SIOCOUTQ) : 0;
}

static void kernel_close(struct hp_tcp *tcp)
{
    if (from_tcp(tcp)->listener >= 0)
        close(from_tcp(tcp)->listener);
}

int hp_priv_kernel_tcp_open(struct tcp_base *base, struct hp_error *err)
{
    static const struct hp_priv_tcp_ops ops = {.commit = kernel_commit,
                                               .poll = kernel_poll,
                                               .start = kernel_start,
                                               .shutdown = kernel_shutdown,
                                               .abort = kernel_abort,
                                               .read_counters = kernel_read_counters,
                                               .close = kernel_close};
    struct kernel_tcp *self = from_tcp(&base->tcp);
    base->tcp.ops = &ops;
    base->tcp.name = "kernel";
    self->fd = self->listener = -1;
    self->wanted_ip = base->tcp.peer.ip;

    /* A trial, so that a local address that cannot be had is an error with a message. */
    struct hp_endpoint local = base->opts.local;
    int fd = hp_priv_tcp_bind(&local, local.port, err);
    if (fd < 0)
        return fd;
    close(fd);
    return 0;
}
