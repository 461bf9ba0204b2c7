#include "net/udp.h"
#include "base/fail.h"
#include "net/device.h"
#include "net/routes.h"

#include <string.h>
#include <unistd.h>

int hp_priv_set_option(int fd, int level, int name, int value)
{
    return setsockopt(fd, level, name, &value, sizeof value) ? -errno : 0;
}

/* By index: a join on "any" interface would pick one by the routing table. */
static int join(int fd, const struct hp_line *line, int ifindex, struct hp_error *err)
{
    struct sockaddr_in group = to_sockaddr(line->to);
    struct sockaddr_in source = to_sockaddr((struct hp_endpoint){line->source_ip, 0});
    struct group_source_req specific = {.gsr_interface = (uint32_t)ifindex};
    struct ip_mreqn any = {.imr_multiaddr = group.sin_addr, .imr_ifindex = ifindex};
    memcpy(&specific.gsr_group, &group, sizeof group);
    memcpy(&specific.gsr_source, &source, sizeof source);
    if (!(line->source_ip
              ? setsockopt(fd, IPPROTO_IP, MCAST_JOIN_SOURCE_GROUP, &specific, sizeof specific)
              : setsockopt(fd, IPPROTO_IP, IP_ADD_MEMBERSHIP, &any, sizeof any)))
        return 0;

    int rc = hp_priv_system(err, errno, "cannot join %s", hp_priv_address(line->to.ip, 0).text);
    if (rc == -ENOBUFS)
        hp_priv_advise(err, "raise net.ipv4.igmp_max_memberships or net.core.optmem_max");
    return rc;
}

static int bind_line(int fd, const struct hp_line *line, int ifindex, struct hp_error *err)
{
    bool multicast = hp_endpoint_is_multicast(line->to);
    if (multicast) {
        /* Share the group with other programs, but take none of the groups that they joined. */
        hp_priv_set_option(fd, SOL_SOCKET, SO_REUSEADDR, 1);
        hp_priv_set_option(fd, IPPROTO_IP, IP_MULTICAST_ALL, 0);
    }
    struct sockaddr_in address = to_sockaddr(line->to);
    if (!bind(fd, (struct sockaddr *)&address, sizeof address))
        return multicast ? join(fd, line, ifindex, err) : 0;

    int rc = hp_priv_system(err, errno, "cannot bind %s",
                            hp_priv_address(line->to.ip, line->to.port).text);
    if (rc == -EADDRINUSE)
        hp_priv_advise(err, "`ss -ulpn` names the program that has it");
    else if (rc == -EADDRNOTAVAIL)
        hp_priv_advise(err, "`ip address` lists this host's addresses");
    return rc;
}

static int add_socket(struct hp_priv_udp_sockets *sockets, const struct hp_line *line, int ifindex,
                      struct hp_error *err)
{
    int fd = socket(AF_INET, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return hp_priv_system(err, errno, "cannot make socket number %zu", sockets->count + 1);
    sockets->fds[sockets->count++] = (struct pollfd){.fd = fd, .events = POLLIN};
    return bind_line(fd, line, ifindex, err);
}

static int set_up_sender(struct hp_priv_udp_sockets *sockets, const struct hp_routes *routes,
                         int ifindex, struct hp_error *err)
{
    int fd = sockets->sender;
    struct sockaddr_in source = {0};
    socklen_t size = sizeof source;
    struct ip_mreqn outward = {.imr_ifindex = ifindex};
    int ttl = ttl_for(routes, (struct hp_endpoint){INADDR_ALLHOSTS_GROUP, 0});
    if (getsockname(fd, (struct sockaddr *)&source, &size) ||
        (ifindex && (setsockopt(fd, IPPROTO_IP, IP_MULTICAST_IF, &outward, sizeof outward) ||
                     hp_priv_set_option(fd, IPPROTO_IP, IP_MULTICAST_TTL, ttl))))
        return hp_priv_system(err, errno, "cannot set up the sending socket");
    sockets->source = from_sockaddr(&source);
    return 0;
}

static bool has_multicast(const struct hp_routes *routes)
{
    bool found = false;
    for (size_t i = 0; i < routes->line_count; i++)
        found |= hp_endpoint_is_multicast(routes->lines[i].to);
    for (size_t i = 0; i < routes->destination_count; i++)
        found |= hp_endpoint_is_multicast(routes->destinations[i]);
    return found;
}

int hp_priv_udp_open(struct hp_priv_udp_sockets *sockets, const struct hp_routes *routes,
                     struct hp_error *err)
{
    sockets->count = 0;
    if (!routes->iface && has_multicast(routes))
        return hp_priv_fail(err, -EINVAL, HP_CAUSE_INTERFACE, "name the interface",
                            "multicast needs an interface, and none was given");
    int ifindex = routes->iface ? hp_priv_iface_index(routes->iface, err) : 0;
    if (ifindex < 0)
        return ifindex;
    int rc = 0;
    hp_priv_watch_open(&sockets->watch, routes, ifindex);
    for (size_t i = 0; !rc && i < routes->line_count; i++)
        rc = add_socket(sockets, &routes->lines[i], ifindex, err);

    size_t sender = hp_priv_routes_source_line(routes);
    if (!rc && sender == routes->line_count)
        rc = add_socket(sockets, &(struct hp_line){0}, ifindex, err);
    if (!rc) {
        sockets->sender = sockets->fds[sender].fd;
        rc = set_up_sender(sockets, routes, ifindex, err);
    }
    if (rc) {
        hp_priv_watch_close(&sockets->watch);
        hp_priv_udp_close(sockets);
    }
    return rc;
}

void hp_priv_udp_close(struct hp_priv_udp_sockets *sockets)
{
    if (sockets->count)
        hp_priv_watch_close(&sockets->watch);
    while (sockets->count)
        close(sockets->fds[--sockets->count].fd);
}
