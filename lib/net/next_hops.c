#include "net/next_hops.h"
#include "base/fail.h"
#include "net/netlink.h"
#include "net/routes.h"
#include "net/udp.h"
#include "os/os.h"

#include <linux/rtnetlink.h>
#include <net/if_arp.h>
#include <sys/ioctl.h>

#define POLL_NS 2000000

void hp_priv_next_hops_init(struct hp_priv_next_hops *self, const struct hp_priv_device *device,
                            const unsigned char fixed_mac[MAC_BYTES], uint64_t timeout_ns)
{
    self->device = device;
    self->fixed_mac = load_mac(fixed_mac);
    self->timeout_ns = timeout_ns ? timeout_ns : NEXT_HOP_TIMEOUT_NS;
    self->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
}

static bool look_up_neighbour(const struct hp_priv_device *device, uint32_t ip, uint64_t *mac)
{
    struct arpreq entry = {0};
    struct sockaddr_in address = to_sockaddr((struct hp_endpoint){ip, 0});
    memcpy(&entry.arp_pa, &address, sizeof address);
    if_indextoname((unsigned)device->routed_index, entry.arp_dev);
    bool known = !hp_priv_net_ask(SIOCGARP, &entry) && entry.arp_flags & ATF_COM;

    /* Our sends bypass the kernel, so it never probes unless told. Once the capabilities are
     * dropped its own traffic must do. Marking a static entry would turn it into a dynamic one.
     */
    if (!(known && entry.arp_flags & ATF_PERM))
        hp_priv_netlink_use_neighbour(ip, device->routed_index);
    uint64_t present = load_mac((const unsigned char *)entry.arp_ha.sa_data);
    if (known && present != __atomic_load_n(mac, __ATOMIC_RELAXED))
        __atomic_store_n(mac, present, __ATOMIC_RELAXED);
    return known;
}

static int resolve(const struct hp_priv_device *device, uint32_t ip, uint64_t timeout_ns,
                   uint64_t *mac, struct hp_error *err)
{
    struct hp_priv_route route;
    if (hp_priv_netlink_route(ip, device->routed_index, &route) || route.type != RTN_UNICAST)
        return hp_priv_fail(err, -EHOSTUNREACH, HP_CAUSE_ADDRESS, "see `ip route get`",
                            "no route to %s leaves through %s", hp_priv_address(ip, 0).text,
                            device->routed_name);

    uint32_t hop_ip = route.gateway_ip ? route.gateway_ip : ip;
    uint64_t start_ns = hp_priv_system_ns(CLOCK_MONOTONIC);
    while (!look_up_neighbour(device, hop_ip, mac)) {
        if (hp_priv_system_ns(CLOCK_MONOTONIC) - start_ns >= timeout_ns)
            return hp_priv_fail(err, -EHOSTUNREACH, HP_CAUSE_ADDRESS,
                                "check the address and `ip neigh`, or give the next hop's MAC",
                                "%s, the next hop to %s, does not answer ARP on %s",
                                hp_priv_address(hop_ip, 0).text, hp_priv_address(ip, 0).text,
                                device->routed_name);
        hp_priv_sleep_ns(POLL_NS);
    }
    return 0;
}

static void set_hop(struct hp_priv_next_hops *self, size_t index, uint32_t to_ip, uint64_t *mac)
{
    pthread_mutex_lock(&self->lock);
    self->hops[index].to_ip = to_ip;
    self->hops[index].mac = mac;
    pthread_mutex_unlock(&self->lock);
}

int hp_priv_next_hops_add(struct hp_priv_next_hops *self, size_t index, uint32_t to_ip,
                          uint64_t *mac, struct hp_error *err)
{
    if ((*mac = self->fixed_mac))
        return 0;
    int rc = resolve(self->device, to_ip, self->timeout_ns, mac, err);
    if (!rc)
        set_hop(self, index, to_ip, mac);
    return rc;
}

void hp_priv_next_hops_remove(struct hp_priv_next_hops *self, size_t index)
{
    set_hop(self, index, 0, NULL);
}

int hp_priv_next_hops_follow(struct hp_priv_next_hops *self, struct hp_error *err)
{
    int rc = 0;
    pthread_mutex_lock(&self->lock);
    for (size_t i = 0; i < sizeof self->hops / sizeof *self->hops; i++)
        if (self->hops[i].to_ip &&
            resolve(self->device, self->hops[i].to_ip, 0, self->hops[i].mac, err))
            rc = -EHOSTUNREACH;
    pthread_mutex_unlock(&self->lock);
    return rc;
}
