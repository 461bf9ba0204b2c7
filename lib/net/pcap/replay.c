#include <hotpath/pcap.h>
#include <hotpath/pool.h>

#include "base/fail.h"
#include "host/arena/arena.h"
#include "net/frame.h"
#include "net/pcap/file.h"
#include "net/routes.h"
#include "os/os.h"

#define MAX_RX_PACKETS 65536

struct replay_port {
    struct hp_port port;
    struct hp_priv_capture *capture;
    int status;            /* what hp_pcap_status() returns */
    struct hp_packet next; /* read, and waiting for its time if it has a handle */
    uint64_t first_stamp_ns, start_ns;
    uint64_t malformed, other, no_buffer;
    unsigned char *outgoing;
    struct hp_pool buffers;
    struct hp_pcap_opts opts;
    size_t line_count;
    struct hp_line lines[HP_MAX_LINES];
};

static struct replay_port *from_port(const struct hp_port *port)
{
    return (struct replay_port *)port;
}

/* Checksums are not checked: a capture taken before the offload has wrong ones. */
static enum hp_priv_frame_kind parse(struct hp_priv_frame *frame, unsigned link_type,
                                     const unsigned char *bytes, size_t size)
{
    if (link_type == LINK_ETHERNET)
        return parse_ethernet(frame, bytes, size, 0);
    size_t header_bytes = link_type == LINK_COOKED ? 16 : link_type == LINK_COOKED_2 ? 20 : 0;
    if (!is_readable_link(link_type) || size <= header_bytes ||
        (!header_bytes && bytes[0] >> 4 != 4))
        return HP_PRIV_FRAME_OTHER;
    uint16_t type = header_bytes ? load16(bytes + (link_type == LINK_COOKED ? 14 : 0)) : TYPE_IPV4;
    return hp_priv_frame_parse_network(frame, type, bytes + header_bytes, size - header_bytes, 0);
}

/* Fills self->next if the frame is for one of the lines. Needs a free buffer. */
static void read_frame(struct replay_port *self)
{
    struct hp_priv_captured captured;
    struct hp_priv_frame frame;
    if ((self->status = hp_priv_capture_next(self->capture, &captured)) <= 0)
        return;

    enum hp_priv_frame_kind kind =
        parse(&frame, captured.link_type, captured.bytes, captured.size_bytes);
    bool ours = kind == HP_PRIV_FRAME_UDP;
    size_t line = ours ? find_line(self->lines, self->line_count, frame.from, frame.to) : 0;
    if (kind == HP_PRIV_FRAME_OTHER || (ours && self->line_count && line == self->line_count)) {
        self->other++;
    } else if (!ours || frame.payload_bytes > self->opts.max_payload_bytes) {
        self->malformed++;
    } else {
        void *buffer = memcpy(hp_pool_get(&self->buffers), frame.payload, frame.payload_bytes);
        self->next = (struct hp_packet){
            .data = buffer,
            .size_bytes = frame.payload_bytes,
            .line = (uint16_t)line,
            .stamp_clock = HP_STAMP_CAPTURE,
            .stamp_ns = captured.stamp_ns,
            .from = frame.from,
            .handle = buffer,
        };
    }
}

static bool is_due(struct replay_port *self)
{
    if (!(self->opts.speed > 0))
        return true;
    uint64_t now_ns = hp_priv_system_ns(CLOCK_MONOTONIC);
    if (!self->start_ns) {
        self->start_ns = now_ns;
        self->first_stamp_ns = self->next.stamp_ns;
    }
    int64_t recorded_ns = (int64_t)(self->next.stamp_ns - self->first_stamp_ns);
    return (double)(now_ns - self->start_ns) * self->opts.speed >= (double)recorded_ns;
}

/* Reads at most max_count frames, so that a stretch of other traffic cannot hold the caller. */
static size_t replay_receive(struct hp_port *port, struct hp_packet *packets, size_t max_count)
{
    struct replay_port *self = from_port(port);
    size_t count = 0;
    for (size_t turn = 0; turn < max_count && self->status > 0; turn++) {
        if (!self->next.handle && hp_pool_in_use(&self->buffers) == self->buffers.count) {
            self->no_buffer++;
            break;
        }
        if (!self->next.handle)
            read_frame(self);
        if (!self->next.handle)
            continue;
        if (!is_due(self))
            break;
        packets[count++] = self->next;
        self->next.handle = NULL;
    }
    return count;
}

static void replay_release(struct hp_port *port, const struct hp_packet *packets, size_t count)
{
    for (size_t i = 0; i < count; i++)
        hp_pool_put(&from_port(port)->buffers, packets[i].handle);
}

static void *replay_reserve(struct hp_port *port)
{
    return from_port(port)->outgoing;
}

static enum hp_send replay_commit(struct hp_port *port, size_t destination, size_t size_bytes)
{
    (void)port, (void)destination, (void)size_bytes;
    return HP_SEND_SENT;
}

static void replay_abort(struct hp_port *port)
{
    (void)port;
}

static void replay_read_counters(struct hp_port *port, struct hp_port_counters *counters)
{
    counters->rx_malformed = from_port(port)->malformed;
    counters->rx_other = from_port(port)->other;
    counters->rx_no_buffer = from_port(port)->no_buffer;
}

static void replay_close(struct hp_port *port)
{
    hp_priv_capture_close(from_port(port)->capture);
}

static const struct hp_port_ops replay_ops = {
    .kind = "replay",
    .receive = replay_receive,
    .release = replay_release,
    .reserve = replay_reserve,
    .commit = replay_commit,
    .abort = replay_abort,
    .read_counters = replay_read_counters,
    .close = replay_close,
};

static int choose(struct hp_pcap_opts *chosen, const struct hp_pcap_opts *opts,
                  struct hp_error *err)
{
    *chosen = opts ? *opts : (struct hp_pcap_opts){0};
    if (!chosen->max_payload_bytes)
        chosen->max_payload_bytes = 9000;
    if (!chosen->rx_packets)
        chosen->rx_packets = 64;
    if (!(chosen->speed >= 0) || chosen->max_payload_bytes > MAX_PAYLOAD_BYTES ||
        chosen->rx_packets > MAX_RX_PACKETS)
        return hp_priv_invalid(
            err, "a replay has a speed from 0, and holds up to %d packets of %d bytes",
            MAX_RX_PACKETS, MAX_PAYLOAD_BYTES);
    return 0;
}

size_t hp_pcap_footprint(const struct hp_pcap_opts *opts)
{
    struct hp_pcap_opts chosen;
    if (choose(&chosen, opts, NULL))
        return 0;
    return sizeof(struct replay_port) + HP_CACHE_LINE_BYTES +
           hp_pool_footprint(chosen.max_payload_bytes, chosen.rx_packets + 1, NULL);
}

int hp_pcap_open(struct hp_port **port, struct hp_arena *arena, const char *path,
                 const struct hp_routes *routes, const struct hp_pcap_opts *opts,
                 struct hp_error *err)
{
    size_t used_bytes = arena->used_bytes;
    struct hp_pcap_opts chosen;
    void *memory;
    *port = NULL;
    hp_priv_reserve_standard_streams();
    int rc = choose(&chosen, opts, err);
    if (!rc && !path)
        rc = hp_priv_invalid(err, "the capture's path is NULL");
    if (!rc && routes)
        rc = hp_priv_routes_check(routes, err);
    if (!rc)
        rc = hp_priv_arena_take(&memory, arena, sizeof(struct replay_port), HP_CACHE_LINE_BYTES,
                                "a pcap port", err);
    if (rc) {
        if (chosen.stream)
            fclose(chosen.stream);
        return rc;
    }

    struct replay_port *self = memset(memory, 0, sizeof *self);
    self->opts = chosen;
    rc = hp_priv_capture_open(&self->capture, path, chosen.stream, err);
    if (!rc)
        rc = hp_pool_init(&self->buffers, arena, chosen.max_payload_bytes, chosen.rx_packets + 1,
                          NULL, err);
    if (rc) {
        replay_close(&self->port);
        arena->used_bytes = used_bytes;
        return rc;
    }
    self->status = 1;
    self->outgoing = hp_pool_get(&self->buffers);
    for (; routes && self->line_count < routes->line_count; self->line_count++)
        self->lines[self->line_count] = routes->lines[self->line_count];
    self->port = (struct hp_port){.ops = &replay_ops,
                                  .destination_count = routes ? routes->destination_count : 0,
                                  .max_payload_bytes = chosen.max_payload_bytes,
                                  .name = "pcap",
                                  .mode = chosen.speed > 0 ? "paced" : "flat out"};
    *port = &self->port;
    return 0;
}

int hp_pcap_status(const struct hp_port *port, struct hp_error *err)
{
    if (!is_port_of_kind(port, &replay_ops))
        return hp_priv_invalid(err, "a %s port replays no file", port->name);
    const struct replay_port *self = from_port(port);
    return self->status >= 0 ? self->status : hp_priv_capture_explain(self->capture, err);
}
