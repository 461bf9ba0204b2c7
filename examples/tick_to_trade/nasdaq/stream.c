#include "nasdaq/stream.h"

#include <errno.h>
#include <linux/sockios.h>
#include <netinet/tcp.h>
#include <sys/ioctl.h>
#include <unistd.h>

void stream_reset(struct stream *stream, int fd)
{
    /* After a plain close the kernel would go on sending old orders, even past the next login. */
    if (stream->fd >= 0 && stream->error)
        setsockopt(stream->fd, SOL_SOCKET, SO_LINGER, &(struct linger){1, 0},
                   sizeof(struct linger));
    if (stream->fd >= 0)
        close(stream->fd);
    stream->fd = fd;
    stream->error = 0;
    stream->in_start = stream->in_end = stream->out_size = 0;
    if (fd >= 0)
        setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
}

static size_t moved_by(struct stream *stream, ssize_t result)
{
    if (result < 0 && errno != EAGAIN && errno != EINTR && !stream->error)
        stream->error = -errno;
    return result < 0 ? 0 : (size_t)result;
}

static bool take(struct stream *stream, struct span *packet)
{
    size_t waiting = stream->in_end - stream->in_start;
    if (waiting < 2)
        return false;
    *packet = (struct span){stream->in + stream->in_start,
                            (size_t)2 + get16(stream->in + stream->in_start)};
    if (packet->size < SOUP_HEADER_BYTES)
        stream->error = -EPROTO;
    if (packet->size < SOUP_HEADER_BYTES || packet->size > waiting)
        return false;
    stream->in_start += packet->size;
    return true;
}

bool stream_read(struct stream *stream, struct span *packet)
{
    if (take(stream, packet))
        return true;
    if (stream->fd < 0 || stream->error)
        return false;
    stream->in_end -= stream->in_start;
    memmove(stream->in, stream->in + stream->in_start, stream->in_end);
    stream->in_start = 0;
    ssize_t got = recv(stream->fd, stream->in + stream->in_end, sizeof stream->in - stream->in_end,
                       MSG_DONTWAIT);
    stream->in_end += moved_by(stream, got);
    if (!got)
        stream->error = -ECONNRESET;
    return take(stream, packet);
}

void stream_write(struct stream *stream, size_t size_bytes)
{
    stream->out_size += size_bytes;
    if (!stream->out_size || stream->fd < 0)
        return;
    size_t sent = moved_by(
        stream, send(stream->fd, stream->out, stream->out_size, MSG_DONTWAIT | MSG_NOSIGNAL));
    stream->out_size -= sent;
    memmove(stream->out, stream->out + sent, stream->out_size);
}

bool stream_send(struct stream *stream, char type, const void *payload, size_t size_bytes)
{
    unsigned char *room = stream_room(stream, SOUP_HEADER_BYTES + size_bytes);
    if (room) {
        memcpy(soup_begin(room, type, size_bytes), payload, size_bytes);
        stream_write(stream, SOUP_HEADER_BYTES + size_bytes);
    }
    return room;
}

bool stream_is_backed_up(const struct stream *stream)
{
    int unsent_bytes = 0;
    return stream->out_size || (!ioctl(stream->fd, SIOCOUTQNSD, &unsent_bytes) && unsent_bytes);
}

void soup_write_number(unsigned char *at, uint64_t number)
{
    for (int i = SOUP_NUMBER_BYTES - 1; i >= 0; i--, number /= 10)
        at[i] = (unsigned char)(number || i == SOUP_NUMBER_BYTES - 1 ? '0' + number % 10 : ' ');
}

uint64_t soup_read_number(const unsigned char *at)
{
    uint64_t number = 0;
    for (int i = 0; i < SOUP_NUMBER_BYTES; i++)
        if (at[i] >= '0' && at[i] <= '9')
            number = number * 10 + (uint64_t)(at[i] - '0');
    return number;
}
