/* Checks and look-ups on a struct hp_routes that every back end needs. */
#ifndef HP_LIB_PORT_ROUTES_H
#define HP_LIB_PORT_ROUTES_H

#include <hotpath/endpoint.h>

int hp_priv_routes_check(const struct hp_routes *routes, struct hp_error *err);

/* The index of the line that sends leave from, or line_count if all are multicast. */
size_t hp_priv_routes_source_line(const struct hp_routes *routes);

static inline uint8_t ttl_for(const struct hp_routes *routes, struct hp_endpoint destination)
{
    if (!hp_endpoint_is_multicast(destination))
        return 64;
    return routes->multicast_ttl ? (uint8_t)routes->multicast_ttl : 1;
}

/* An address for a message; a port of 0 is left out. */
struct hp_priv_address_text {
    char text[HP_ENDPOINT_TEXT_BYTES];
};
struct hp_priv_address_text hp_priv_address(uint32_t ip, uint16_t port);

#endif
