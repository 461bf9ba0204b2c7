/* Checks and look-ups on a struct hp_routes that every back end needs. */
#ifndef HP_LIB_PORT_ROUTES_H
#define HP_LIB_PORT_ROUTES_H

#include <hotpath/port.h>

#include "net/frame.h"

/* Of a UDP datagram over IPv4. */
#define MAX_PAYLOAD_BYTES 65507

int hp_priv_routes_check(const struct hp_routes *routes, struct hp_error *err);

/* The index of the line that sends leave from, or line_count if all are multicast. */
size_t hp_priv_routes_source_line(const struct hp_routes *routes);

/* The index of the line that a datagram belongs to, or count if none. */
static inline size_t find_line(const struct hp_line *lines, size_t count, struct hp_endpoint from,
                               struct hp_endpoint to)
{
    size_t index = 0;
    while (index < count && !hp_endpoint_equal(lines[index].to, to))
        index++;
    return index < count && lines[index].source_ip && lines[index].source_ip != from.ip ? count
                                                                                        : index;
}

static inline uint8_t ttl_for(const struct hp_routes *routes, struct hp_endpoint destination)
{
    if (!hp_endpoint_is_multicast(destination))
        return UNICAST_TTL;
    return routes->multicast_ttl ? (uint8_t)routes->multicast_ttl : 1;
}

/* An address for a message; a port of 0 is left out. */
struct hp_priv_address_text {
    char text[HP_ENDPOINT_TEXT_BYTES];
};
struct hp_priv_address_text hp_priv_address(uint32_t ip, uint16_t port);

static inline bool is_port_of_kind(const struct hp_port *port, const struct hp_port_ops *ops)
{
    return port->ops && port->ops->kind && !strcmp(port->ops->kind, ops->kind);
}

#endif
