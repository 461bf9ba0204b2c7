/* What the kernel knows about an interface and its neighbours, for ports that send past it. */
#ifndef HP_LIB_PORT_DEVICE_H
#define HP_LIB_PORT_DEVICE_H

#include "net/frame.h"

#include <net/if.h>

/* The defaults of opts.timeout_ns. Attaching to a NIC can reset its link for that long. */
#define CARRIER_TIMEOUT_NS UINT64_C(30000000000)
#define NEXT_HOP_TIMEOUT_NS UINT64_C(3000000000)

struct hp_priv_device {
    char name[IFNAMSIZ]; /* the physical port */
    int index;
    int routed_index; /* where the addresses and routes are: a VLAN device, or the same */
    unsigned mtu;
    struct hp_priv_frame_source source;
};

int hp_priv_device_read(struct hp_priv_device *device, const char *iface, struct hp_error *err);
int hp_priv_device_await_carrier(const struct hp_priv_device *device, uint64_t timeout_ns,
                                 struct hp_error *err);

/* The router on the way to ip through this device, or ip itself if it is on the link. */
int hp_priv_device_find_gateway(const struct hp_priv_device *device, uint32_t ip,
                                uint32_t *gateway_ip, struct hp_error *err);

/* With a timeout of 0 it only asks the kernel to confirm, and gives what is known now. */
int hp_priv_device_next_hop(const struct hp_priv_device *device, uint32_t ip, uint64_t timeout_ns,
                            uint64_t *mac, struct hp_error *err);

/* Never waits. Stores the MAC atomically if it has changed, and leaves it on an error. */
int hp_priv_device_follow_next_hop(const struct hp_priv_device *device, uint32_t ip, uint64_t *mac,
                                   struct hp_error *err);

#endif
