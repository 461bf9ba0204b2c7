/* A port of your own: one that receives what it sent, as a test of a strategy might want. Code
 * written for hotpath/port.h runs on it unchanged. Exits 0 only if it behaves as a port should.
 */
#include <hotpath/port.h>
#include <hotpath/version.h>

#include <stdio.h>

#define BUFFERS 8
#define PAYLOAD_BYTES 64

struct loopback {
    struct hp_port port; /* first, so that a pointer to it is a pointer to the whole */
    uint64_t written, read;
    struct buffer {
        unsigned char payload[PAYLOAD_BYTES];
        uint32_t size_bytes;
        bool in_use; /* from the commit to the release, which may come in any order */
    } buffers[BUFFERS];
};

static const char usage[] = "usage: own_port\nSends and receives through a port of its own.\n";

static size_t receive(struct hp_port *port, struct hp_packet *packets, size_t max_count)
{
    struct loopback *self = (struct loopback *)port;
    size_t count = 0;
    while (count < max_count && self->read < self->written) {
        struct buffer *next = &self->buffers[self->read++ % BUFFERS];
        packets[count++] = (struct hp_packet){next->payload, next->size_bytes, .handle = next};
    }
    return count;
}

static void release(struct hp_port *port, const struct hp_packet *packets, size_t count)
{
    (void)port;
    for (size_t i = 0; i < count; i++)
        ((struct buffer *)packets[i].handle)->in_use = false;
}

static void *reserve(struct hp_port *port)
{
    struct loopback *self = (struct loopback *)port;
    struct buffer *next = &self->buffers[self->written % BUFFERS];
    return next->in_use ? NULL : next->payload;
}

static enum hp_send commit(struct hp_port *port, size_t destination, size_t size_bytes)
{
    struct loopback *self = (struct loopback *)port;
    struct buffer *next = &self->buffers[self->written++ % BUFFERS];
    (void)destination; /* hp_port_commit() has checked it, and the size */
    next->size_bytes = (uint32_t)size_bytes;
    next->in_use = true;
    return HP_SEND_SENT;
}

static void drop(struct hp_port *port)
{
    (void)port; /* a reservation changed nothing */
}

static bool fill_and_drain(struct hp_port *port)
{
    struct hp_packet packets[BUFFERS];
    unsigned char sent = 0;
    while (sent <= BUFFERS && hp_port_send(port, 0, &sent, 1) == HP_SEND_SENT)
        sent++;
    size_t count = hp_port_receive(port, packets, BUFFERS), right = 0;
    for (size_t i = 0; i < count; i++)
        right += packets[i].size_bytes == 1 && packets[i].data[0] == i;
    hp_port_release(port, packets, count);
    return sent == BUFFERS && right == BUFFERS;
}

int main(int argc, char **argv)
{
    if (argc > 1) {
        bool version = !strcmp(argv[1], "--version"), asked = version || !strcmp(argv[1], "--help");
        fputs(version ? "own_port " HP_VERSION "\n" : usage, asked ? stdout : stderr);
        return asked ? 0 : 2;
    }
    static const struct hp_port_ops ops = {receive, release, reserve, commit, .abort = drop};
    struct loopback loop = {.port = {.ops = &ops,
                                     .destination_count = 1,
                                     .max_payload_bytes = PAYLOAD_BYTES,
                                     .name = "loopback",
                                     .mode = "in memory"}};
    int rounds = 0;
    while (rounds < 3 && fill_and_drain(&loop.port))
        rounds++;
    printf("%d of 3 rounds came back whole\n", rounds);
    hp_port_close(&loop.port);
    return rounds != 3;
}
