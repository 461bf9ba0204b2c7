/* Single questions to the kernel about its links, routes and neighbours. */
#ifndef HP_LIB_NET_NETLINK_H
#define HP_LIB_NET_NETLINK_H

#include <stdbool.h>
#include <stdint.h>

struct hp_priv_route {
    unsigned char type; /* RTN_UNICAST, RTN_LOCAL, ... */
    int index;          /* of its interface */
    uint32_t gateway_ip;
};

/* The route to ip that leaves through an interface. With an index of 0, the table's entry for ip,
 * which for an address of our own names the interface that has it. Returns 0 or -errno.
 */
int hp_priv_netlink_route(uint32_t ip, int index, struct hp_priv_route *route);

/* Tells the kernel that a neighbour is in use, so that it probes it. Needs CAP_NET_ADMIN. */
void hp_priv_netlink_use_neighbour(uint32_t ip, int index);

struct hp_priv_link_facts {
    uint32_t rx_queue_count; /* that the kernel has room for */
    uint32_t xdp_program_id; /* 0 if it has none */
    bool is_in_bond;
};

/* Returns 0 or -errno. */
int hp_priv_netlink_link(int index, struct hp_priv_link_facts *facts);

#endif
