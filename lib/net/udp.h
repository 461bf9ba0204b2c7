/* The kernel's UDP sockets for a set of routes. The socket port reads them; the AF_XDP port only
 * holds them, for the group memberships and the port numbers.
 */
#ifndef HP_LIB_PORT_UDP_H
#define HP_LIB_PORT_UDP_H

#include "net/watch.h"

#include <netinet/in.h>
#include <poll.h>

/* How long HP_WAIT_BLOCK sleeps at most, so that the caller's timers still run. */
#define HP_PRIV_BLOCK_MS 1

struct hp_priv_udp_sockets {
    size_t count; /* one a line, in order, and one more if no line can send */
    int sender;
    struct hp_endpoint source;
    struct pollfd fds[HP_MAX_LINES + 1];
    struct hp_priv_watch watch;
};

static inline struct sockaddr_in to_sockaddr(struct hp_endpoint endpoint)
{
    return (struct sockaddr_in){
        .sin_family = AF_INET, .sin_port = htons(endpoint.port), .sin_addr = {htonl(endpoint.ip)}};
}

static inline struct hp_endpoint from_sockaddr(const struct sockaddr_in *address)
{
    return (struct hp_endpoint){ntohl(address->sin_addr.s_addr), ntohs(address->sin_port)};
}

/* Returns 0 or -errno. */
int hp_priv_set_option(int fd, int level, int name, int value);

int hp_priv_udp_open(struct hp_priv_udp_sockets *sockets, const struct hp_routes *routes,
                     struct hp_error *err);
void hp_priv_udp_close(struct hp_priv_udp_sockets *sockets);

#endif
