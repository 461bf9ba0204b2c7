#include <hotpath/pcap.h>
#include <hotpath/pool.h>

#include "base/fail.h"
#include "host/arena/arena.h"
#include "net/frame.h"
#include "net/routes.h"
#include "os/os.h"

#include <pcap/pcap.h>
#include <zlib.h>

#define MAX_RX_PACKETS 65536

struct replay_port {
    struct hp_port port;
    pcap_t *capture;
    int link_type;
    int status;            /* what hp_pcap_status() returns */
    struct hp_packet next; /* read, and waiting for its time if it has a handle */
    uint64_t first_stamp_ns, start_ns;
    uint64_t frames, malformed, other, no_buffer;
    unsigned char *outgoing;
    struct hp_pool buffers;
    struct hp_pcap_opts opts;
    size_t line_count;
    struct hp_line lines[HP_MAX_LINES];

    /* libpcap reads through this, which unpacks and counts. */
    gzFile packed;
    uint64_t offset;
    off_t frame_offset; /* -1 if the caller's stream cannot tell */
    FILE *stream;
    char path[256];
};

static struct replay_port *from_port(const struct hp_port *port)
{
    return (struct replay_port *)port;
}

static ssize_t read_bytes(void *context, char *bytes, size_t size)
{
    struct replay_port *self = context;
    int got = gzread(self->packed, bytes, (unsigned)size);
    int status = Z_OK;
    if (got <= 0)
        gzerror(self->packed, &status);
    if (status != Z_OK && status != Z_ERRNO)
        errno = EBADMSG;
    if (status != Z_OK)
        return -1;
    self->offset += (uint64_t)got;
    return got;
}

/* Just enough of a seek for ftello(). */
static int tell_offset(void *context, off64_t *offset, int whence)
{
    if (whence != SEEK_CUR || *offset)
        return -1;
    *offset = (off64_t)((struct replay_port *)context)->offset;
    return 0;
}

static bool is_readable(int link_type)
{
    return link_type == DLT_EN10MB || link_type == DLT_LINUX_SLL || link_type == DLT_LINUX_SLL2 ||
           link_type == DLT_RAW || link_type == DLT_IPV4;
}

/* Checksums are not checked: a capture taken before the offload has wrong ones. */
static enum hp_priv_frame_kind parse(struct hp_priv_frame *frame, int link_type,
                                     const unsigned char *bytes, size_t size)
{
    if (link_type == DLT_EN10MB)
        return parse_ethernet(frame, bytes, size, 0);
    size_t header_bytes = link_type == DLT_LINUX_SLL ? 16 : link_type == DLT_LINUX_SLL2 ? 20 : 0;
    if (size <= header_bytes || (!header_bytes && bytes[0] >> 4 != 4))
        return HP_PRIV_FRAME_OTHER;
    uint16_t type =
        header_bytes ? load16(bytes + (link_type == DLT_LINUX_SLL ? 14 : 0)) : TYPE_IPV4;
    return hp_priv_frame_parse_network(frame, type, bytes + header_bytes, size - header_bytes, 0);
}

/* Fills self->next if the frame is for one of the lines. Needs a free buffer. */
static void read_frame(struct replay_port *self)
{
    struct pcap_pkthdr *header;
    const unsigned char *bytes;
    struct hp_priv_frame frame;
    self->frame_offset = self->frame_offset < 0 ? -1 : ftello(self->stream);
    int rc = pcap_next_ex(self->capture, &header, &bytes);
    if (rc != 1) {
        self->status = rc == PCAP_ERROR_BREAK ? 0 : -EPROTO;
        return;
    }
    self->frames++;

    enum hp_priv_frame_kind kind = parse(&frame, self->link_type, bytes, header->caplen);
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
            .stamp_ns = (uint64_t)header->ts.tv_sec * 1000000000 + (uint64_t)header->ts.tv_usec,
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
    struct replay_port *self = from_port(port);
    if (self->capture)
        pcap_close(self->capture);
    else if (self->stream)
        fclose(self->stream);
    if (self->packed)
        gzclose(self->packed);
}

static const struct hp_port_ops replay_ops = {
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

static int open_capture(struct replay_port *self, const char *path, struct hp_error *err)
{
    snprintf(self->path, sizeof self->path, "%s", path);
    self->stream = self->opts.stream;
    if (!self->stream && (self->packed = gzopen(path, "rbe")))
        self->stream = fopencookie(
            self, "r", (cookie_io_functions_t){.read = read_bytes, .seek = tell_offset});
    if (!self->stream)
        return hp_priv_system(err, errno, "cannot open %s", path);

    char why[PCAP_ERRBUF_SIZE];
    self->capture =
        pcap_fopen_offline_with_tstamp_precision(self->stream, PCAP_TSTAMP_PRECISION_NANO, why);
    if (!self->capture)
        return hp_priv_fail(err, -EPROTO, HP_CAUSE_FORMAT, NULL, "%s is no whole capture file: %s",
                            path,
                            ftello(self->stream) || ferror(self->stream) ? why : "it is empty");
    self->link_type = pcap_datalink(self->capture);
    if (!is_readable(self->link_type))
        return hp_priv_fail(err, -EPROTO, HP_CAUSE_FORMAT, "capture Ethernet, raw IP or \"any\"",
                            "%s has frames of the link type %s", path,
                            pcap_datalink_val_to_description_or_dlt(self->link_type));
    return 0;
}

int hp_pcap_open(struct hp_port **port, struct hp_arena *arena, const char *path,
                 const struct hp_routes *routes, const struct hp_pcap_opts *opts,
                 struct hp_error *err)
{
    size_t used_bytes = arena->used_bytes;
    struct hp_pcap_opts chosen;
    void *memory;
    *port = NULL;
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
    rc = open_capture(self, path, err);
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
    if (port->ops != &replay_ops)
        return hp_priv_invalid(err, "a %s port replays no file", port->name);
    const struct replay_port *self = from_port(port);
    if (self->status >= 0)
        return self->status;
    char where[48] = "";
    if (self->frame_offset >= 0)
        snprintf(where, sizeof where, " at byte %lld", (long long)self->frame_offset);
    return hp_priv_fail(err, self->status, HP_CAUSE_FORMAT, NULL,
                        "%s is cut short or damaged%s, after %llu frames: %s", self->path, where,
                        (unsigned long long)self->frames, pcap_geterr(self->capture));
}
