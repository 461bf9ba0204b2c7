/* SoupBinTCP packets over a non-blocking TCP socket, which may split or join them anywhere. */
#ifndef STREAM_H
#define STREAM_H

#include "nasdaq/ouch.h"

#include <hotpath/endpoint.h>

#include <netinet/in.h>

enum {
    LOGIN_USER = 0, /* offsets within the payloads of L, and of A */
    LOGIN_PASSWORD = 6,
    LOGIN_SESSION = 16,
    LOGIN_BYTES = 46,
    LOGIN_ACCEPTED_BYTES = 30,
    SOUP_SESSION_BYTES = 10,
    SOUP_NUMBER_BYTES = 20,
};

#define SOUP_HEARTBEAT_NS UINT64_C(1000000000)
#define SOUP_SILENCE_NS UINT64_C(15000000000)

struct stream {
    int fd;    /* -1 while closed */
    int error; /* the -errno that broke it, or 0 */
    size_t in_start, in_end, out_size;
    unsigned char out[32768];
    unsigned char in[2 + UINT16_MAX];
};

static inline struct sockaddr_in socket_address(struct hp_endpoint endpoint)
{
    return (struct sockaddr_in){
        .sin_family = AF_INET, .sin_port = htons(endpoint.port), .sin_addr = {htonl(endpoint.ip)}};
}

/* Closes what it had, and takes over fd, which may be -1. */
void stream_reset(struct stream *stream, int fd);

/* The next whole packet, reading once if none is waiting. It lasts until the next call. */
bool stream_read(struct stream *stream, struct span *packet);

/* Where a packet of up to size_bytes can be written, or NULL if the unsent bytes leave no room. */
static inline unsigned char *stream_room(struct stream *stream, size_t size_bytes)
{
    return size_bytes <= sizeof stream->out - stream->out_size ? stream->out + stream->out_size
                                                               : NULL;
}

/* Adds size_bytes, written at stream_room(), and sends what the socket takes. */
void stream_write(struct stream *stream, size_t size_bytes);

/* Likewise for a packet to be copied. False if there is no room. */
bool stream_send(struct stream *stream, char type, const void *payload, size_t size_bytes);

/* Whether bytes are waiting to be sent, here or in the kernel. */
bool stream_is_backed_up(const struct stream *stream);

/* Soup's numbers are decimal text, padded on the left. */
void soup_write_number(unsigned char *at, uint64_t number);
uint64_t soup_read_number(const unsigned char *at);

#endif
