#include "net/device.h"
#include "base/fail.h"
#include "net/routes.h"
#include "net/udp.h"
#include "os/os.h"

#include <linux/ethtool.h>
#include <linux/if_vlan.h>
#include <linux/rtnetlink.h>
#include <linux/sockios.h>
#include <net/if_arp.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define POLL_NS 2000000

/* Returns 0 or -errno. */
static int ask(unsigned long question, void *request)
{
    int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return -errno;
    int rc = ioctl(fd, question, request) ? -errno : 0;
    close(fd);
    return rc;
}

static int ask_iface(unsigned long question, const char *iface, struct ifreq *request)
{
    snprintf(request->ifr_name, sizeof request->ifr_name, "%s", iface);
    return ask(question, request);
}

static void look_under_vlan(struct hp_priv_device *device)
{
    struct vlan_ioctl_args id = {.cmd = GET_VLAN_VID_CMD};
    struct vlan_ioctl_args parent = {.cmd = GET_VLAN_REALDEV_NAME_CMD};
    memcpy(id.device1, device->name, sizeof device->name);
    memcpy(parent.device1, device->name, sizeof device->name);
    if (!ask(SIOCGIFVLAN, &id) && !ask(SIOCGIFVLAN, &parent)) {
        device->source.vlan_id = (unsigned)id.u.VID;
        snprintf(device->name, sizeof device->name, "%.15s", parent.u.device2);
    }
}

int hp_priv_device_read(struct hp_priv_device *device, const char *iface, struct hp_error *err)
{
    if (!iface)
        return hp_priv_fail(err, -EINVAL, HP_CAUSE_INTERFACE, "name the interface",
                            "this port needs an interface, and none was given");
    *device = (struct hp_priv_device){.routed_index = hp_priv_iface_index(iface, err)};
    if (device->routed_index < 0)
        return device->routed_index;

    struct ifreq request = {0};
    if (ask_iface(SIOCGIFHWADDR, iface, &request) || request.ifr_hwaddr.sa_family != ARPHRD_ETHER)
        return hp_priv_fail(err, -ENODEV, HP_CAUSE_INTERFACE, "use the socket port there",
                            "this port needs an Ethernet interface, and %s is none", iface);
    device->source.mac = load_mac((const unsigned char *)request.ifr_hwaddr.sa_data);
    if (!ask_iface(SIOCGIFADDR, iface, &request))
        device->source.endpoint.ip = from_sockaddr((struct sockaddr_in *)&request.ifr_addr).ip;
    int rc = ask_iface(SIOCGIFMTU, iface, &request);
    if (rc)
        return hp_priv_system(err, -rc, "cannot read the MTU of %s", iface);
    device->mtu = (unsigned)request.ifr_mtu;

    snprintf(device->name, sizeof device->name, "%s", iface);
    look_under_vlan(device);
    device->index = hp_priv_iface_index(device->name, err);
    return device->index < 0 ? device->index : 0;
}

/* The driver's own word first: IFF_RUNNING follows it up to a second later. */
static bool has_carrier(const struct hp_priv_device *device)
{
    struct ethtool_value link = {.cmd = ETHTOOL_GLINK};
    struct ifreq request = {.ifr_data = (void *)&link};
    if (!ask_iface(SIOCETHTOOL, device->name, &request) && !link.data)
        return false;
    return !ask_iface(SIOCGIFFLAGS, device->name, &request) && request.ifr_flags & IFF_RUNNING;
}

int hp_priv_device_await_carrier(const struct hp_priv_device *device, uint64_t timeout_ns,
                                 struct hp_error *err)
{
    uint64_t start_ns = hp_priv_system_ns(CLOCK_MONOTONIC);
    while (!has_carrier(device)) {
        if (hp_priv_system_ns(CLOCK_MONOTONIC) - start_ns >= timeout_ns)
            return hp_priv_fail(err, -ENOLINK, HP_CAUSE_INTERFACE, "check the cable and the peer",
                                "%s has no carrier after %llu ms", device->name,
                                (unsigned long long)(timeout_ns / 1000000));
        hp_priv_sleep_ns(POLL_NS);
    }
    return 0;
}

struct attribute {
    struct rtattr header;
    uint32_t value;
};

static struct attribute attribute(unsigned short type, uint32_t value)
{
    return (struct attribute){{sizeof(struct attribute), type}, value};
}

union reply {
    struct nlmsghdr header;
    char bytes[1024];
};

/* One rtnetlink request and its answer. Returns 0 or -errno. */
static int transact(const struct nlmsghdr *request, union reply *reply)
{
    int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE);
    if (fd < 0)
        return -errno;
    ssize_t got = send(fd, request, request->nlmsg_len, 0);
    if (got >= 0)
        got = recv(fd, reply, sizeof *reply, 0);
    int rc = got < 0 ? -errno : 0;
    close(fd);
    if (!rc && !NLMSG_OK(&reply->header, (size_t)got))
        rc = -EPROTO;
    if (!rc && reply->header.nlmsg_type == NLMSG_ERROR)
        rc = ((struct nlmsgerr *)NLMSG_DATA(&reply->header))->error;
    return rc;
}

int hp_priv_device_find_gateway(const struct hp_priv_device *device, uint32_t ip,
                                uint32_t *gateway_ip, struct hp_error *err)
{
    struct {
        struct nlmsghdr header;
        struct rtmsg route;
        struct attribute to, through;
    } request = {
        {.nlmsg_len = sizeof request, .nlmsg_type = RTM_GETROUTE, .nlmsg_flags = NLM_F_REQUEST},
        {.rtm_family = AF_INET, .rtm_dst_len = 32},
        attribute(RTA_DST, htonl(ip)),
        attribute(RTA_OIF, (uint32_t)device->routed_index),
    };
    union reply reply = {0};
    struct rtmsg *route = NLMSG_DATA(&reply.header);
    if (transact(&request.header, &reply) || route->rtm_type != RTN_UNICAST)
        return hp_priv_fail(err, -EHOSTUNREACH, HP_CAUSE_ADDRESS, "see `ip route get`",
                            "no route to %s leaves through %s", hp_priv_address(ip, 0).text,
                            device->name);

    *gateway_ip = ip;
    size_t left = RTM_PAYLOAD(&reply.header);
    for (struct rtattr *at = RTM_RTA(route); RTA_OK(at, (ssize_t)left); at = RTA_NEXT(at, left))
        if (at->rta_type == RTA_GATEWAY)
            *gateway_ip = load32(RTA_DATA(at));
    return 0;
}

/* Our sends bypass the kernel, so it has to be told that the entry is in use, or it never probes.
 */
static void mark_in_use(const struct hp_priv_device *device, uint32_t ip)
{
    struct {
        struct nlmsghdr header;
        struct ndmsg neighbour;
        struct attribute address;
    } request = {
        {.nlmsg_len = sizeof request,
         .nlmsg_type = RTM_NEWNEIGH,
         .nlmsg_flags = NLM_F_REQUEST | NLM_F_CREATE | NLM_F_ACK},
        {.ndm_family = AF_INET, .ndm_ifindex = device->routed_index, .ndm_flags = NTF_USE},
        attribute(NDA_DST, htonl(ip)),
    };
    union reply reply = {0};
    /* Refused once the capabilities are dropped; the kernel's own traffic must then do. */
    transact(&request.header, &reply);
}

static bool look_up_neighbour(const struct hp_priv_device *device, uint32_t ip, uint64_t *mac)
{
    struct arpreq entry = {0};
    struct sockaddr_in address = to_sockaddr((struct hp_endpoint){ip, 0});
    memcpy(&entry.arp_pa, &address, sizeof address);
    if_indextoname((unsigned)device->routed_index, entry.arp_dev);
    bool known = !ask(SIOCGARP, &entry) && entry.arp_flags & ATF_COM;

    /* Marking a static entry would turn it into a dynamic one. */
    if (!(known && entry.arp_flags & ATF_PERM))
        mark_in_use(device, ip);
    if (known)
        *mac = load_mac((const unsigned char *)entry.arp_ha.sa_data);
    return known;
}

int hp_priv_device_next_hop(const struct hp_priv_device *device, uint32_t ip, uint64_t timeout_ns,
                            uint64_t *mac, struct hp_error *err)
{
    uint32_t gateway_ip = ip;
    int rc = hp_priv_device_find_gateway(device, ip, &gateway_ip, err);
    if (rc)
        return rc;

    uint64_t start_ns = hp_priv_system_ns(CLOCK_MONOTONIC);
    while (!look_up_neighbour(device, gateway_ip, mac)) {
        if (hp_priv_system_ns(CLOCK_MONOTONIC) - start_ns >= timeout_ns)
            return hp_priv_fail(err, -EHOSTUNREACH, HP_CAUSE_ADDRESS,
                                "check the address and `ip neigh`, or give the next hop's MAC",
                                "%s, the next hop to %s, does not answer ARP on %s",
                                hp_priv_address(gateway_ip, 0).text, hp_priv_address(ip, 0).text,
                                device->name);
        hp_priv_sleep_ns(POLL_NS);
    }
    return 0;
}

int hp_priv_device_follow_next_hop(const struct hp_priv_device *device, uint32_t ip, uint64_t *mac,
                                   struct hp_error *err)
{
    uint64_t present = 0;
    int rc = hp_priv_device_next_hop(device, ip, 0, &present, err);
    if (!rc && present != *mac)
        __atomic_store_n(mac, present, __ATOMIC_RELAXED);
    return rc;
}
