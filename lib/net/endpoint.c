#include "base/fail.h"
#include "net/routes.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool parse_ip(uint32_t *ip, const char *text, size_t length)
{
    char copy[INET_ADDRSTRLEN];
    struct in_addr address;
    if (length >= sizeof copy)
        return false;
    memcpy(copy, text, length);
    copy[length] = '\0';
    if (inet_pton(AF_INET, copy, &address) != 1)
        return false;
    *ip = ntohl(address.s_addr);
    return true;
}

static int refuse_text(const char *text, const char *why, struct hp_error *err)
{
    return hp_priv_fail(err, -EINVAL, HP_CAUSE_ARGUMENT, "write it like 127.0.0.1:26477",
                        "bad address \"%.100s\": %s", text ? text : "", why);
}

int hp_endpoint_parse(struct hp_endpoint *endpoint, const char *text, struct hp_error *err)
{
    const char *colon = text ? strrchr(text, ':') : NULL;
    uint32_t ip;
    if (!colon)
        return refuse_text(text, "it has no port", err);
    if (!parse_ip(&ip, text, (size_t)(colon - text)))
        return refuse_text(text, "it does not begin with a numeric IPv4 address", err);
    unsigned long port = strtoul(colon + 1, NULL, 10);
    if (colon[1 + strspn(colon + 1, "0123456789")] || !port || port > UINT16_MAX)
        return refuse_text(text, "the port must be 1 to 65535", err);
    *endpoint = (struct hp_endpoint){ip, (uint16_t)port};
    return 0;
}

int hp_line_parse(struct hp_line *line, const char *text, struct hp_error *err)
{
    struct hp_line parsed = {0};
    const char *at = text ? strchr(text, '@') : NULL;
    if (at && !parse_ip(&parsed.source_ip, text, (size_t)(at - text)))
        return refuse_text(text, "the source is no numeric IPv4 address", err);
    int rc = hp_endpoint_parse(&parsed.to, at ? at + 1 : text, err);
    if (!rc)
        *line = parsed;
    return rc;
}

const char *hp_endpoint_format(struct hp_endpoint endpoint, char *text)
{
    snprintf(text, HP_ENDPOINT_TEXT_BYTES, "%u.%u.%u.%u:%u", endpoint.ip >> 24,
             endpoint.ip >> 16 & 255, endpoint.ip >> 8 & 255, endpoint.ip & 255, endpoint.port);
    return text;
}

struct hp_priv_address_text hp_priv_address(uint32_t ip, uint16_t port)
{
    struct hp_priv_address_text address;
    hp_endpoint_format((struct hp_endpoint){ip, port}, address.text);
    if (!port)
        address.text[strcspn(address.text, ":")] = '\0';
    return address;
}

static int check_line(const struct hp_routes *routes, size_t index, struct hp_error *err)
{
    const struct hp_line *line = &routes->lines[index];
    struct hp_priv_address_text name = hp_priv_address(line->to.ip, line->to.port);
    if (!line->to.ip || !line->to.port)
        return hp_priv_invalid(err, "line %zu (%s) needs both an address and a port", index,
                               name.text);
    if (line->source_ip && !hp_endpoint_is_multicast(line->to))
        return hp_priv_invalid(err, "line %zu (%s) has a source, but is no multicast group", index,
                               name.text);
    for (size_t other = 0; other < index; other++)
        if (hp_endpoint_equal(routes->lines[other].to, line->to))
            return hp_priv_invalid(err, "lines %zu and %zu are both %s", other, index, name.text);
    return 0;
}

int hp_priv_routes_check(const struct hp_routes *routes, struct hp_error *err)
{
    if (!routes || (routes->line_count && !routes->lines) ||
        (routes->destination_count && !routes->destinations) ||
        !(routes->line_count || routes->destination_count))
        return hp_priv_invalid(err, "a port needs at least one line or destination");
    if (routes->line_count > HP_MAX_LINES || routes->destination_count > HP_MAX_DESTINATIONS)
        return hp_priv_invalid(
            err, "a port has up to %d lines and %d destinations, not %zu and %zu", HP_MAX_LINES,
            HP_MAX_DESTINATIONS, routes->line_count, routes->destination_count);
    if (routes->multicast_ttl > UINT8_MAX)
        return hp_priv_invalid(err, "a TTL is at most 255, not %u", routes->multicast_ttl);

    for (size_t i = 0; i < routes->destination_count; i++)
        if (!routes->destinations[i].ip || !routes->destinations[i].port)
            return hp_priv_invalid(err, "destination %zu needs both an address and a port", i);
    int rc = 0;
    for (size_t i = 0; !rc && i < routes->line_count; i++)
        rc = check_line(routes, i, err);
    return rc;
}

size_t hp_priv_routes_source_line(const struct hp_routes *routes)
{
    size_t index = 0;
    while (index < routes->line_count && hp_endpoint_is_multicast(routes->lines[index].to))
        index++;
    return index;
}
