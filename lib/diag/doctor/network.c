/* The network stack, and the NIC's place in the host. */
#include "base/fail.h"
#include "diag/doctor/scan.h"

#include <linux/capability.h>
#include <stdio.h>

#define USUAL_GROUPS 20

static void receive_buffer(struct scan *scan)
{
    long most;
    if (!scan_number(scan, scan_read(scan, "/proc/sys/net/core/rmem_max"), &most))
        return;
    uint64_t asked = scan->opts.receive_buffer_bytes;
    uint64_t needed = asked ? asked : USUAL_NEED_BYTES;
    uint64_t limit = most < 0 ? 0 : (uint64_t)most;
    scan_found(scan, "rmem_max is %s", hp_priv_size(limit).text);
    if (limit >= needed)
        return;
    /* SO_RCVBUFFORCE passes the limit. */
    uint64_t effective;
    bool stops =
        asked && hp_priv_read_capabilities(scan, &effective) && !(effective >> CAP_NET_ADMIN & 1);
    scan_flag(scan, stops, "sysctl net.core.rmem_max=%llu", (unsigned long long)needed);
}

static void multicast_groups(struct scan *scan)
{
    long most;
    if (!scan_number(scan, scan_read(scan, "/proc/sys/net/ipv4/igmp_max_memberships"), &most))
        return;
    size_t asked = scan->opts.group_count;
    size_t needed = asked ? asked : USUAL_GROUPS;
    scan_found(scan, "%ld for each socket", most);
    if (most < 0 || (size_t)most < needed)
        scan_flag(scan, asked, "sysctl net.ipv4.igmp_max_memberships=%zu", needed);
}

/* Through iface, or any way if that is NULL. */
static bool has_default_route(struct scan *scan, const char *iface)
{
    for (const char *line = scan_read(scan, "/proc/net/route"); line; line = next_line(line)) {
        char row[256], name[32], mask[16];
        snprintf(row, sizeof row, "%.*s", (int)strcspn(line, "\n"), line);
        if (sscanf(row, "%31s %*s %*s %*s %*s %*s %*s %15s", name, mask) == 2 &&
            is(mask, "00000000") && (!iface || is(name, iface)))
            return true;
    }
    return false;
}

static void reverse_path(struct scan *scan)
{
    static const char folder[] = "/proc/sys/net/ipv4/conf";
    const char *iface = scan->opts.iface;
    long all, own;
    if (!scan_number(scan, scan_read(scan, "%s/all/rp_filter", folder), &all) ||
        !scan_number(scan, scan_read(scan, "%s/%s/rp_filter", folder, iface), &own))
        return;
    scan_found(scan, "rp_filter is %ld for all and %ld for %s", all, own, iface);
    if (!all && !own)
        return;
    bool strict = (all > own ? all : own) == 1;
    if (has_default_route(scan, strict ? iface : NULL))
        scan_found(scan, "the default route satisfies it");
    else
        scan_warn(scan,
                  "sysctl net/ipv4/conf/all/rp_filter=0 net/ipv4/conf/%s/rp_filter=0 # or route "
                  "the feed's source and the IGMP querier through %s",
                  iface, iface);
}

static void busy_poll(struct scan *scan)
{
    const char *folder = scan->port_dir;
    long defer, timeout;
    if (!scan_number(scan, scan_read(scan, "%s/napi_defer_hard_irqs", folder), &defer) ||
        !scan_number(scan, scan_read(scan, "%s/gro_flush_timeout", folder), &timeout))
        return;
    scan_found(scan, "napi_defer_hard_irqs is %ld; gro_flush_timeout is %ld", defer, timeout);
    /* This sysctl exists only in the first network namespace, and a port sets its own. */
    const char *read_us = scan_peek(scan, "/proc/sys/net/core/busy_read");
    if (read_us)
        scan_found(scan, "busy_read is %.12s", read_us);
    if (defer && timeout)
        scan_found(scan, "right only for a port that busy-polls");
    else if (defer || timeout)
        scan_warn(scan,
                  "echo 0 > %s/napi_defer_hard_irqs; echo 0 > %s/gro_flush_timeout # to busy-poll: "
                  "2 and 200000, and sysctl net.core.busy_read=50",
                  folder, folder);
}

static void mtu(struct scan *scan)
{
    long bytes;
    if (!scan_number(scan, scan_read(scan, "%s/mtu", scan->port_dir), &bytes))
        return;
    scan_found(scan, "%ld", bytes);
    if (bytes < 1500 || bytes > MAX_XDP_MTU) {
        scan_warn(scan, "ip link set %s mtu 1500", scan->port);
        scan->verdict.bounces_link = true;
    }
}

/* A virtio NIC is a child of its PCI function. */
const char *hp_priv_pci_dir(struct scan *scan)
{
    const char *device = scan_text(scan, "%s/device", scan->port_dir);
    const char *parent = scan_text(scan, "%s/..", device);
    return !*scan_folder(scan, device, "local_cpulist") &&
                   *scan_folder(scan, parent, "local_cpulist")
               ? parent
               : device;
}

static void nic_node(struct scan *scan)
{
    if (scan->nic_node == HP_UNKNOWN) {
        if (is(scan_peek(scan, "/sys/devices/system/node/online"), "0")) {
            scan_found(scan, "the host has one node");
            scan_ungraded(scan);
        } else {
            scan_gap(scan, "the kernel names no node for %s", scan->opts.iface);
        }
        return;
    }
    struct hp_cpuset near;
    const char *list = scan_peek(scan, "/sys/devices/system/node/node%d/cpulist", scan->nic_node);
    if (!list)
        list = scan_read(scan, "%s/local_cpulist", hp_priv_pci_dir(scan));
    if (!scan_cpus(scan, list, &near))
        return;
    scan_found(scan, "%s is on node %d", scan->opts.iface, scan->nic_node);
    if (any(without(scan->hot, near))) {
        scan_found(scan, "hot CPUs elsewhere: %s", scan_list(scan, without(scan->hot, near)));
        scan_warn(scan, "choose hot CPUs among %s, or move the card to another socket's slot",
                  scan_list(scan, near));
    }
}

static void pcie_link(struct scan *scan)
{
    static const char *const files[] = {"current_link_speed", "max_link_speed",
                                        "current_link_width", "max_link_width"};
    const char *folder = hp_priv_pci_dir(scan);
    const char *texts[4];
    long values[4];
    for (size_t i = 0; i < 4; i++)
        if (!scan_first_number(scan, texts[i] = scan_read(scan, "%s/%s", folder, files[i]),
                               &values[i]) ||
            !(values[i] > 0 || scan_garbled(scan)))
            return;
    scan_found(scan, "%.20s x%ld, of %.20s x%ld", texts[0], values[2], texts[1], values[3]);
    if (values[0] < values[1] || values[2] < values[3]) {
        scan_warn(scan, "reseat the card, or move it to a slot of %.20s x%ld", texts[1], values[3]);
        scan->verdict.needs_reboot = true;
    }
}

static void pcie_aspm(struct scan *scan)
{
    static const char path[] = "/sys/module/pcie_aspm/parameters/policy";
    const char *policy = scan_choice(scan, scan_read(scan, "%s", path));
    if (!policy)
        return;
    scan_found(scan, "policy is %s", policy);
    if (!is(policy, "performance"))
        scan_boot_with(scan, "pcie_aspm.policy", "performance");
}

static void iommu(struct scan *scan)
{
    const char *type = scan_read(scan, "%s/iommu_group/type", hp_priv_pci_dir(scan));
    if (!type || !*type) {
        scan_garbled(scan);
        return;
    }
    scan_found(scan, "%.40s", type);
    if (!is(type, "identity"))
        scan_boot_with(scan, "iommu.passthrough", "1");
}

const struct probe hp_priv_probes_network[] = {
    {"receive_buffer", receive_buffer, 0,
     "A socket's buffer is cut to this in silence, and a burst then overflows it.", NULL},
    {"multicast_groups", multicast_groups, 0, "A join past the limit fails.", NULL},
    {"reverse_path", reverse_path, ON_IFACE,
     "Without a route back, the feed and IGMP queries are dropped though tcpdump shows them.",
     NULL},
    {"busy_poll", busy_poll, ON_DEVICE, "One of the pair alone does nothing, or delays packets.",
     NULL},
    {"mtu", mtu, ON_DEVICE, "Feeds send up to 1,500 bytes, and AF_XDP needs a frame to fit a page.",
     NULL},
    {"nic_node", nic_node, ON_CPUS | ON_DEVICE,
     "From another node, each packet and doorbell crosses between the sockets.",
     "name a physical interface, or look up its slot in the board's manual"},
    {"pcie_link", pcie_link, ON_DEVICE, "A slow or narrow link delays each packet of a burst.",
     "name a physical interface"},
    {"pcie_aspm", pcie_aspm, 0, "A link that saves power takes microseconds to wake.", NULL},
    {"iommu", iommu, ON_DEVICE,
     "Translating the NIC's addresses costs IOTLB misses, and protects memory from it.",
     "nothing, if `dmesg | grep -i iommu` shows that it is off"},
    {0},
};
