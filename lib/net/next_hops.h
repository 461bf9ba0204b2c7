/* The next hops of a port that sends past the kernel, from the kernel's routes and neighbours. */
#ifndef HP_LIB_NET_NEXT_HOPS_H
#define HP_LIB_NET_NEXT_HOPS_H

#include <hotpath/tcp.h>

#include "net/device.h"

#include <pthread.h>

#define NEXT_HOP_TIMEOUT_NS UINT64_C(3000000000)

/* One for each destination, and then one for each connection. */
#define NEXT_HOP_OF_CONNECTION(slot) (HP_MAX_DESTINATIONS + (slot))

struct hp_priv_next_hops {
    const struct hp_priv_device *device;
    uint64_t fixed_mac; /* if the user gave one */
    uint64_t timeout_ns;
    pthread_mutex_t lock; /* between following them and opening a connection */
    struct {
        uint32_t to_ip; /* 0 for none to follow */
        uint64_t *mac;
    } hops[NEXT_HOP_OF_CONNECTION(HP_TCP_MAX_PER_PORT)];
};

/* Needs it zeroed. A timeout of 0 means the default. */
void hp_priv_next_hops_init(struct hp_priv_next_hops *self, const struct hp_priv_device *device,
                            const unsigned char fixed_mac[MAC_BYTES], uint64_t timeout_ns);

/* Waits for the next hop to to_ip, and from then on keeps its MAC in *mac, by atomic stores. */
int hp_priv_next_hops_add(struct hp_priv_next_hops *self, size_t index, uint32_t to_ip,
                          uint64_t *mac, struct hp_error *err);
void hp_priv_next_hops_remove(struct hp_priv_next_hops *self, size_t index);

/* Never waits. A next hop that no longer answers keeps its MAC, and gives -EHOSTUNREACH. */
int hp_priv_next_hops_follow(struct hp_priv_next_hops *self, struct hp_error *err);

#endif
