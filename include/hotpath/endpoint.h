/* UDP addresses, and the set of them that a port is opened on. IPv4 only, as market data is. */
#ifndef HP_ENDPOINT_H
#define HP_ENDPOINT_H

#include <hotpath/error.h>

HP_BEGIN_DECLS

#define HP_MAX_LINES 256
#define HP_MAX_DESTINATIONS 256
#define HP_ENDPOINT_TEXT_BYTES sizeof "255.255.255.255:65535"

/* Both in host byte order: 127.0.0.1 is 0x7F000001. */
struct hp_endpoint {
    uint32_t ip;
    uint16_t port;
};

/* One stream of arriving datagrams. */
struct hp_line {
    struct hp_endpoint to; /* a multicast group, or one of the host's own addresses */
    uint32_t source_ip;    /* for a source-specific group; 0 takes any sender */
};

/* A packet names its line, and a send its destination, by the index in these arrays. A port copies
 * them. Sends leave from the first unicast line, so that replies come back on it.
 */
struct hp_routes {
    const char *iface; /* sockets need it only for multicast */
    const struct hp_line *lines;
    size_t line_count;
    const struct hp_endpoint *destinations;
    size_t destination_count;
    unsigned multicast_ttl; /* up to 255; 0 means 1 */
};

/* Cold. Reads "a.b.c.d:port"; names are not looked up. Returns 0 or -EINVAL. */
HP_MUST_USE int hp_endpoint_parse(struct hp_endpoint *endpoint, const char *text,
                                  struct hp_error *err);

/* Cold. Likewise for "a.b.c.d:port", or "source@group:port". */
HP_MUST_USE int hp_line_parse(struct hp_line *line, const char *text, struct hp_error *err);

/* Cold. Returns text, which needs HP_ENDPOINT_TEXT_BYTES. */
const char *hp_endpoint_format(struct hp_endpoint endpoint, char *text);

/* Hot. */
static inline bool hp_endpoint_is_multicast(struct hp_endpoint endpoint)
{
    return endpoint.ip >> 28 == 0xE;
}

/* Hot. */
static inline bool hp_endpoint_equal(struct hp_endpoint a, struct hp_endpoint b)
{
    return a.ip == b.ip && a.port == b.port;
}

HP_END_DECLS

#endif
