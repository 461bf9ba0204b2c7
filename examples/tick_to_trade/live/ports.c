/* Which ports a trader opens. */
#include "live/app.h"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <unistd.h>

/* Connecting a UDP socket sends nothing, and shows which of our addresses the route leaves from. */
static int find_route(struct hp_endpoint to, uint32_t *source_ip, char iface[IF_NAMESIZE],
                      struct hp_error *err)
{
    struct sockaddr_in address = {
        .sin_family = AF_INET, .sin_port = htons(to.port), .sin_addr = {htonl(to.ip)}};
    socklen_t size = sizeof address;
    struct ifaddrs *all = NULL;
    int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    bool found = fd >= 0 && !connect(fd, (struct sockaddr *)&address, size) &&
                 !getsockname(fd, (struct sockaddr *)&address, &size) && !getifaddrs(&all);
    int rc = found ? 0 : file_error(err, "find a route to", "the gateway");
    for (const struct ifaddrs *at = all; at; at = at->ifa_next)
        if (at->ifa_addr && at->ifa_addr->sa_family == AF_INET &&
            ((struct sockaddr_in *)at->ifa_addr)->sin_addr.s_addr == address.sin_addr.s_addr)
            snprintf(iface, IF_NAMESIZE, "%.*s", (int)strcspn(at->ifa_name, ":"), at->ifa_name);
    *source_ip = ntohl(address.sin_addr.s_addr);
    freeifaddrs(all);
    if (fd >= 0)
        close(fd);
    return rc;
}

/* Over AF_XDP the kernel's routes tell whether the gateway is on another interface. */
static int open_order_port(struct app *app, struct hp_endpoint local, struct hp_error *err)
{
    const struct options *options = &app->options;
    struct host_options chosen = options->host;
    struct hp_line line = {.to = local};
    int rc = 0;
    if (options->order_device) {
        struct in_addr ip;
        if (chosen.port != PORT_DPDK || !options->order_ip ||
            !inet_pton(AF_INET, options->order_ip, &ip))
            return hp_error_set(err, -EINVAL, HP_CAUSE_ARGUMENT, NULL,
                                "--order-device needs --port dpdk, and our address in --order-ip");
        line.to.ip = ntohl(ip.s_addr);
        chosen.device = options->order_device;
        chosen.iface = NULL;
    } else if (chosen.port != PORT_XDP ||
               (rc = find_route(app->gateway_address, &line.to.ip, app->order_iface, err)) ||
               line.to.ip == local.ip || !strcmp(app->order_iface, chosen.iface)) {
        return rc;
    } else {
        chosen.iface = app->order_iface;
        chosen.queue = 0;
    }

    chosen.cpu = (uint64_t)app->host.cpu;
    chosen.vlan = 0;
    chosen.wait = chosen.wait == HP_WAIT_BLOCK ? HP_WAIT_SPIN : chosen.wait;
    snprintf(app->order_record, sizeof app->order_record, "%s.orders",
             chosen.record ? chosen.record : "");
    chosen.record = chosen.record ? app->order_record : NULL;
    if (!(rc = host_open(&app->order_host, &chosen, err)))
        rc = host_open_port(&app->order_host, (struct hp_routes){.lines = &line, .line_count = 1},
                            err);
    json_array_extend(app->host.went_without, app->order_host.went_without);
    return rc;
}

int app_open_ports(struct app *app, struct hp_error *err)
{
    const struct options *options = &app->options;
    struct hp_endpoint *request_server = &app->trader.feed.request_server;
    struct hp_line lines[LINE_COUNT] = {0};
    struct hp_routes routes = {.lines = lines,
                               .line_count = options->line_b ? LINE_COUNT : LINE_B,
                               .destinations = request_server,
                               .destination_count = options->rerequest != NULL};
    int rc = hp_endpoint_parse(&lines[LINE_RECOVERY].to, options->local, err);
    if (!rc)
        rc = hp_line_parse(&lines[LINE_A], options->line, err);
    if (!rc && options->line_b)
        rc = hp_line_parse(&lines[LINE_B], options->line_b, err);
    if (!rc)
        rc = hp_endpoint_parse(&app->gateway_address, options->gateway, err);
    if (!rc && options->rerequest)
        rc = hp_endpoint_parse(request_server, options->rerequest, err);
    if (!rc && options->orders == ORDERS_BYPASS && options->host.port == PORT_SOCKET)
        rc = hp_error_set(err, -EINVAL, HP_CAUSE_ARGUMENT, NULL,
                          "--orders bypass needs --port xdp or --port dpdk");
    if (rc)
        return rc;

    rc = host_open_port(&app->host, routes, err);
    return rc || options->orders != ORDERS_BYPASS
               ? rc
               : open_order_port(app, lines[LINE_RECOVERY].to, err);
}
