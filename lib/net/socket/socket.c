#include <hotpath/pool.h>

#include "base/bits.h"
#include "host/arena/arena.h"
#include "net/routes.h"
#include "net/socket/options.h"
#include "os/os.h"

#include <linux/sock_diag.h>
#include <time.h>

#define BURST 32

/* What SO_TIMESTAMPING delivers: software, unused, hardware. */
struct stamps {
    struct timespec by_source[3];
};

struct inbox {
    struct iovec buffer;
    struct sockaddr_in from;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(struct stamps))];
};

struct socket_port {
    struct hp_port port;
    size_t line_count;
    size_t next_line;
    size_t held; /* received and not yet released */
    unsigned char *outgoing;
    struct hp_pool buffers;
    struct hp_socket_opts opts;
    uint64_t no_buffer, truncated, dropped;
    struct mmsghdr messages[BURST];
    struct inbox inboxes[BURST];
    struct sockaddr_in destinations[HP_MAX_DESTINATIONS];
    struct hp_priv_udp_sockets sockets;
    uint32_t kernel_drops[HP_MAX_LINES];
    struct hp_socket_info info;
};

static struct socket_port *from_port(const struct hp_port *port)
{
    return (struct socket_port *)port;
}

/* Done once for each buffer, so that an empty receive has nothing to prepare. */
static void arm(struct socket_port *self, size_t index)
{
    struct inbox *inbox = &self->inboxes[index];
    inbox->buffer = (struct iovec){hp_pool_get(&self->buffers), self->opts.max_payload_bytes};
    self->messages[index].msg_hdr = (struct msghdr){
        .msg_name = &inbox->from,
        .msg_namelen = sizeof inbox->from,
        .msg_iov = &inbox->buffer,
        .msg_iovlen = 1,
        .msg_control = inbox->control,
        .msg_controllen = sizeof inbox->control,
    };
}

static void read_stamp(const struct socket_port *self, const struct msghdr *message,
                       struct hp_packet *packet)
{
    const struct cmsghdr *control = CMSG_FIRSTHDR(message);
    if (!control || control->cmsg_level != SOL_SOCKET || control->cmsg_type != SO_TIMESTAMPING)
        return;
    struct stamps stamps;
    memcpy(&stamps, CMSG_DATA(control), sizeof stamps);
    bool hardware = self->opts.stamps == HP_SOCKET_STAMPS_HARDWARE;
    struct timespec stamp = stamps.by_source[hardware ? 2 : 0];
    packet->stamp_ns = (uint64_t)stamp.tv_sec * 1000000000 + (uint64_t)stamp.tv_nsec;
    if (packet->stamp_ns)
        packet->stamp_clock = hardware ? HP_STAMP_NIC : HP_STAMP_WALL;
}

static size_t receive_line(struct socket_port *self, size_t line, struct hp_packet *packets,
                           size_t max_count)
{
    int got = recvmmsg(self->sockets.fds[line].fd, self->messages, (unsigned)max_count,
                       MSG_DONTWAIT, NULL);
    if (got < 0 && errno != EAGAIN && errno != EINTR)
        self->port.last_error = -errno;

    size_t count = 0;
    for (int i = 0; i < got; i++) {
        const struct msghdr *message = &self->messages[i].msg_hdr;
        void *buffer = self->inboxes[i].buffer.iov_base;
        if (message->msg_flags & MSG_TRUNC) {
            self->truncated++;
            hp_pool_put(&self->buffers, buffer);
        } else {
            packets[count] = (struct hp_packet){.data = buffer,
                                                .size_bytes = self->messages[i].msg_len,
                                                .line = (uint16_t)line,
                                                .from = from_sockaddr(&self->inboxes[i].from),
                                                .handle = buffer};
            read_stamp(self, message, &packets[count++]);
        }
        arm(self, (size_t)i);
    }
    return count;
}

static size_t socket_receive(struct hp_port *port, struct hp_packet *packets, size_t max_count)
{
    struct socket_port *self = from_port(port);
    size_t room = self->opts.rx_packets - self->held;
    self->no_buffer += !room;
    max_count = min_u64(min_u64(max_count, BURST), room);

    /* The lines take turns, so that a busy one cannot starve the others. */
    size_t count = 0;
    for (size_t tried = 0; max_count && !count && tried < self->line_count; tried++) {
        size_t line = self->next_line;
        self->next_line = line + 1 == self->line_count ? 0 : line + 1;
        count = receive_line(self, line, packets, max_count);
    }
    self->held += count;
    return count;
}

static void socket_release(struct hp_port *port, const struct hp_packet *packets, size_t count)
{
    struct socket_port *self = from_port(port);
    for (size_t i = 0; i < count; i++)
        hp_pool_put(&self->buffers, packets[i].handle);
    self->held -= count;
}

static void *socket_reserve(struct hp_port *port)
{
    return from_port(port)->outgoing;
}

/* The socket is not connected, so an ICMP error for one packet cannot fail a later one. */
static enum hp_send socket_commit(struct hp_port *port, size_t destination, size_t size_bytes)
{
    struct socket_port *self = from_port(port);
    const struct sockaddr_in *to = &self->destinations[destination];
    if (sendto(self->sockets.sender, self->outgoing, size_bytes, MSG_DONTWAIT,
               (const struct sockaddr *)to, sizeof *to) >= 0)
        return HP_SEND_SENT;
    if (errno == EAGAIN || errno == ENOBUFS || errno == EINTR)
        return HP_SEND_FULL;
    port->last_error = -errno;
    return HP_SEND_FAILED;
}

static void socket_abort(struct hp_port *port)
{
    (void)port;
}

static void socket_idle(struct hp_port *port)
{
    struct socket_port *self = from_port(port);
    if (self->opts.wait == HP_WAIT_BLOCK)
        poll(self->sockets.fds, self->line_count, HP_PRIV_BLOCK_MS);
}

/* SO_MEMINFO rather than SO_RXQ_OVFL, which reports a drop only with the packet after it. */
static void socket_read_counters(struct hp_port *port, struct hp_port_counters *counters)
{
    struct socket_port *self = from_port(port);
    counters->send_kicks = counters->sent + counters->send_full + counters->send_failed;
    counters->rx_no_buffer = self->no_buffer;
    counters->rx_malformed = self->truncated;
    for (size_t line = 0; line < self->line_count; line++) {
        uint32_t memory[SK_MEMINFO_VARS] = {0};
        socklen_t size = sizeof memory;
        if (getsockopt(self->sockets.fds[line].fd, SOL_SOCKET, SO_MEMINFO, memory, &size))
            return;
        self->dropped += (uint32_t)(memory[SK_MEMINFO_DROPS] - self->kernel_drops[line]);
        self->kernel_drops[line] = memory[SK_MEMINFO_DROPS];
    }
    counters->rx_dropped = self->dropped;
}

static int socket_check(struct hp_port *port, struct hp_error *err)
{
    return hp_priv_watch_check(&from_port(port)->sockets.watch, err);
}

static void socket_close(struct hp_port *port)
{
    hp_priv_udp_close(&from_port(port)->sockets);
}

static const struct hp_port_ops socket_ops = {
    .kind = "socket",
    .receive = socket_receive,
    .release = socket_release,
    .reserve = socket_reserve,
    .commit = socket_commit,
    .abort = socket_abort,
    .idle = socket_idle,
    .read_counters = socket_read_counters,
    .close = socket_close,
    .check = socket_check,
};

static const struct hp_pool_opts buffer_opts = {.align_bytes = HP_CACHE_LINE_BYTES};

/* Those that the user may hold, those that wait for the kernel, and the outgoing one. */
static size_t buffer_count(const struct hp_socket_opts *opts)
{
    return opts->rx_packets + BURST + 1;
}

size_t hp_socket_footprint(const struct hp_socket_opts *opts)
{
    struct hp_socket_opts chosen;
    if (hp_priv_socket_choose(&chosen, opts, NULL))
        return 0;
    return sizeof(struct socket_port) + HP_CACHE_LINE_BYTES +
           hp_pool_footprint(chosen.max_payload_bytes, buffer_count(&chosen), &buffer_opts);
}

static int set_up(struct socket_port *self, struct hp_arena *arena, const struct hp_routes *routes,
                  struct hp_error *err)
{
    int rc = hp_priv_udp_open(&self->sockets, routes, err);
    if (!rc)
        rc = hp_priv_socket_apply(&self->sockets, routes, &self->opts, &self->info, err);
    if (!rc)
        rc = hp_pool_init(&self->buffers, arena, self->opts.max_payload_bytes,
                          buffer_count(&self->opts), &buffer_opts, err);
    if (rc) {
        hp_priv_udp_close(&self->sockets);
        return rc;
    }

    static const char *const modes[] = {"spinning", "blocking", "busy-poll"};
    self->port = (struct hp_port){.ops = &socket_ops,
                                  .destination_count = routes->destination_count,
                                  .max_payload_bytes = self->opts.max_payload_bytes,
                                  .name = "socket",
                                  .mode = modes[self->opts.wait]};
    self->line_count = routes->line_count;
    self->outgoing = hp_pool_get(&self->buffers);
    for (size_t i = 0; i < BURST; i++)
        arm(self, i);
    for (size_t i = 0; i < routes->destination_count; i++)
        self->destinations[i] = to_sockaddr(routes->destinations[i]);
    return 0;
}

int hp_socket_open(struct hp_port **port, struct hp_arena *arena, const struct hp_routes *routes,
                   const struct hp_socket_opts *opts, struct hp_error *err)
{
    size_t used_bytes = arena->used_bytes;
    struct hp_socket_opts chosen;
    void *memory;
    *port = NULL;
    hp_priv_reserve_standard_streams();
    int rc = hp_priv_routes_check(routes, err);
    if (!rc)
        rc = hp_priv_socket_choose(&chosen, opts, err);
    if (!rc)
        rc = hp_priv_arena_take(&memory, arena, sizeof(struct socket_port), HP_CACHE_LINE_BYTES,
                                "a socket port", err);
    if (rc)
        return rc;

    struct socket_port *self = memset(memory, 0, sizeof *self);
    self->opts = chosen;
    rc = set_up(self, arena, routes, err);
    if (rc)
        arena->used_bytes = used_bytes;
    else
        *port = &self->port;
    return rc;
}

const struct hp_socket_info *hp_socket_get_info(const struct hp_port *port)
{
    return is_port_of_kind(port, &socket_ops) ? &from_port(port)->info : NULL;
}
