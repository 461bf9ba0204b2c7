/* Each piece of the input is a raw frame, a segment with right checksums near the connection's own
 * numbers, or a call by the user.
 */
#include "fake_port.h"
#include "fuzz.h"

static const struct hp_endpoint peer = {1, 9000};

static void check_frame(struct fake_port *port, const unsigned char *frame, size_t size_bytes)
{
    struct segment segment;
    require(size_bytes <= port->link.mtu + ETHERNET_BYTES);
    require(hp_priv_segment_parse(&segment, frame + ETHERNET_BYTES, size_bytes - ETHERNET_BYTES));
}

/* The piece becomes a whole TCP header with its options, and gets the checksums that it needs. */
static void inject_header(struct fake_port *port, const struct hp_tcp *tcp, struct span piece)
{
    struct segment_template template = {.ip_id = 0};
    size_t size_bytes = ETHERNET_BYTES + IP_BYTES + piece.size;
    unsigned char *frame = malloc(size_bytes);
    unsigned char *ip = frame + ETHERNET_BYTES, *header = ip + IP_BYTES;
    const struct bypass *self = (const struct bypass *)tcp;
    hp_priv_segment_prepare(&template, &(struct hp_priv_frame_source){2, 0, peer}, tcp->local);
    memcpy(frame, template.headers, ETHERNET_BYTES + IP_BYTES + 4);
    memcpy(header + 4, piece.data + 4, piece.size - 4);
    store16(ip + 2, (uint16_t)(IP_BYTES + piece.size));
    store16(ip + 10, hp_priv_checksum(ip, IP_BYTES));
    store32(header + 4, self->rcv_nxt + (uint32_t)(int16_t)load16(header + 4));
    store32(header + 8, self->snd_max + (uint32_t)(int16_t)load16(header + 8));
    store16(header + 16, 0);
    store16(header + 16,
            (uint16_t)~fold(pseudo_header_sum(ip) + piece.size + sum_of(header, piece.size)));
    fake_port_deliver(port, frame, size_bytes);
    free(frame);
}

static void call(struct hp_tcp *tcp, unsigned char what, size_t amount)
{
    static const unsigned char zeros[2048];
    static void (*const rare[])(struct hp_tcp *) = {hp_tcp_shutdown, hp_tcp_abort, hp_tcp_connect,
                                                    hp_tcp_listen};
    if (what < 4)
        rare[what](tcp);
    else if (what & 1)
        (void)!hp_tcp_send(tcp, zeros, amount * 8);
    else
        hp_tcp_release(tcp, amount * 8);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct fake_port port;
    const struct hp_tcp_opts opts = {
        .port = &port.port, .local.port = 7, .send_bytes = 2048, .receive_bytes = 1024};
    struct hp_tcp *tcp;
    uint64_t now_ns = 1;
    fake_port_init(&port, 2, 300, check_frame);
    require(!hp_tcp_open(&tcp, fresh_arena(), peer, &opts, NULL));
    hp_tcp_connect(tcp);
    hp_tcp_poll(tcp, now_ns);

    const struct bypass *self = (const struct bypass *)tcp;
    for (struct span input = {data, size}, piece; next_piece(&input, &piece);) {
        if (piece.size >= TCP_BYTES && piece.data[0] & 1)
            inject_header(&port, tcp, piece);
        else if (piece.size == 2)
            call(tcp, piece.data[0], piece.data[1]);
        else if (piece.size == 1)
            hp_tcp_poll(tcp, now_ns += UINT64_C(1) << piece.data[0] % 36);
        else
            fake_port_deliver(&port, piece.data, piece.size);
        require(buffered(&tcp->in) + tcp->early_bytes <= opts.receive_bytes &&
                tcp->in.start <= opts.receive_bytes);
        require(buffered(&tcp->out) <= opts.send_bytes);
        require(self->phase != SYNCHRONIZED ||
                (self->snd_nxt - self->snd_una <= self->snd_max - self->snd_una &&
                 self->snd_max - self->snd_una <= unacked_length(self) && self->cwnd >= self->mss &&
                 self->rcv_edge - self->rcv_nxt <= opts.receive_bytes - buffered(&tcp->in)));
    }
    hp_tcp_close(tcp);
    return 0;
}
