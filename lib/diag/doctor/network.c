/* The network stack, and the NIC's place in the host. */
#include "base/fail.h"
#include "diag/doctor/exam.h"

#include <linux/capability.h>
#include <stdio.h>

#define USUAL_GROUPS 20

/* A page, less the room that XDP keeps before and after a frame, and the Ethernet headers. */
#define MAX_XDP_MTU 3498

static void receive_buffer(struct exam *exam)
{
    long most;
    if (!exam_number(exam, exam_read(exam, "/proc/sys/net/core/rmem_max"), &most))
        return;
    uint64_t asked = exam->opts.receive_buffer_bytes;
    uint64_t needed = asked ? asked : USUAL_NEED_BYTES;
    uint64_t limit = most < 0 ? 0 : (uint64_t)most;
    exam_found(exam, "rmem_max is %s", hp_priv_size(limit).text);
    if (limit >= needed)
        return;
    /* SO_RCVBUFFORCE passes the limit. */
    uint64_t effective;
    bool stops =
        asked && hp_priv_read_capabilities(exam, &effective) && !(effective >> CAP_NET_ADMIN & 1);
    exam_flag(exam, stops, "sysctl net.core.rmem_max=%llu", (unsigned long long)needed);
}

static void multicast_groups(struct exam *exam)
{
    long most;
    if (!exam_number(exam, exam_read(exam, "/proc/sys/net/ipv4/igmp_max_memberships"), &most))
        return;
    size_t asked = exam->opts.group_count;
    size_t needed = asked ? asked : USUAL_GROUPS;
    exam_found(exam, "%ld for each socket", most);
    if (most < 0 || (size_t)most < needed)
        exam_flag(exam, asked, "sysctl net.ipv4.igmp_max_memberships=%zu", needed);
}

/* Through iface, or any way if that is NULL. */
static bool has_default_route(struct exam *exam, const char *iface)
{
    for (const char *line = exam_read(exam, "/proc/net/route"); line; line = next_line(line)) {
        char row[256], name[32], mask[16];
        snprintf(row, sizeof row, "%.*s", (int)strcspn(line, "\n"), line);
        if (sscanf(row, "%31s %*s %*s %*s %*s %*s %*s %15s", name, mask) == 2 &&
            is(mask, "00000000") && (!iface || is(name, iface)))
            return true;
    }
    return false;
}

static void reverse_path(struct exam *exam)
{
    static const char folder[] = "/proc/sys/net/ipv4/conf";
    const char *iface = exam->opts.iface;
    long all, own;
    if (!exam_number(exam, exam_read(exam, "%s/all/rp_filter", folder), &all) ||
        !exam_number(exam, exam_read(exam, "%s/%s/rp_filter", folder, iface), &own))
        return;
    exam_found(exam, "rp_filter is %ld for all and %ld for %s", all, own, iface);
    if (!all && !own)
        return;
    bool strict = (all > own ? all : own) == 1;
    if (has_default_route(exam, strict ? iface : NULL))
        exam_found(exam, "the default route satisfies it");
    else
        exam_warn(exam,
                  "sysctl net/ipv4/conf/all/rp_filter=0 net/ipv4/conf/%s/rp_filter=0 # or route "
                  "the feed's source and the IGMP querier through %s",
                  iface, iface);
}

static void busy_poll(struct exam *exam)
{
    const char *folder = exam->port_dir;
    long defer, timeout;
    if (!exam_number(exam, exam_read(exam, "%s/napi_defer_hard_irqs", folder), &defer) ||
        !exam_number(exam, exam_read(exam, "%s/gro_flush_timeout", folder), &timeout))
        return;
    exam_found(exam, "napi_defer_hard_irqs is %ld; gro_flush_timeout is %ld", defer, timeout);
    /* Only the first network namespace has it, and a port sets its own. */
    const char *read_us = exam_peek(exam, "/proc/sys/net/core/busy_read");
    if (read_us)
        exam_found(exam, "busy_read is %.12s", read_us);
    if (defer && timeout)
        exam_found(exam, "right only for a port that busy-polls");
    else if (defer || timeout)
        exam_warn(exam,
                  "echo 0 > %s/napi_defer_hard_irqs; echo 0 > %s/gro_flush_timeout # to busy-poll: "
                  "2 and 200000, and sysctl net.core.busy_read=50",
                  folder, folder);
}

static void mtu(struct exam *exam)
{
    long bytes;
    if (!exam_number(exam, exam_read(exam, "%s/mtu", exam->port_dir), &bytes))
        return;
    exam_found(exam, "%ld", bytes);
    if (bytes < 1500 || bytes > MAX_XDP_MTU) {
        exam_warn(exam, "ip link set %s mtu 1500", exam->port);
        exam->verdict.bounces_link = true;
    }
}

/* A virtio NIC is a child of its PCI function. */
const char *hp_priv_pci_dir(struct exam *exam)
{
    const char *device = exam_text(exam, "%s/device", exam->port_dir);
    const char *parent = exam_text(exam, "%s/..", device);
    return !*exam_folder(exam, device, "local_cpulist") &&
                   *exam_folder(exam, parent, "local_cpulist")
               ? parent
               : device;
}

static void nic_node(struct exam *exam)
{
    if (exam->nic_node == HP_UNKNOWN) {
        if (is(exam_peek(exam, "/sys/devices/system/node/online"), "0")) {
            exam_found(exam, "the host has one node");
            exam_ungraded(exam);
        } else {
            exam_gap(exam, "the kernel names no node for %s", exam->opts.iface);
        }
        return;
    }
    struct hp_cpuset near;
    const char *list = exam_peek(exam, "/sys/devices/system/node/node%d/cpulist", exam->nic_node);
    if (!list)
        list = exam_read(exam, "%s/local_cpulist", hp_priv_pci_dir(exam));
    if (!exam_cpus(exam, list, &near))
        return;
    exam_found(exam, "%s is on node %d", exam->opts.iface, exam->nic_node);
    if (any(without(exam->hot, near))) {
        exam_found(exam, "hot CPUs elsewhere: %s", exam_list(exam, without(exam->hot, near)));
        exam_warn(exam, "choose hot CPUs among %s, or move the card to another socket's slot",
                  exam_list(exam, near));
    }
}

static void pcie_link(struct exam *exam)
{
    static const char *const files[] = {"current_link_speed", "max_link_speed",
                                        "current_link_width", "max_link_width"};
    const char *folder = hp_priv_pci_dir(exam);
    const char *texts[4];
    long values[4];
    for (size_t i = 0; i < 4; i++)
        if (!exam_first_number(exam, texts[i] = exam_read(exam, "%s/%s", folder, files[i]),
                               &values[i]) ||
            !(values[i] > 0 || exam_garbled(exam)))
            return;
    exam_found(exam, "%.20s x%ld, of %.20s x%ld", texts[0], values[2], texts[1], values[3]);
    if (values[0] < values[1] || values[2] < values[3]) {
        exam_warn(exam, "reseat the card, or move it to a slot of %.20s x%ld", texts[1], values[3]);
        exam->verdict.needs_reboot = true;
    }
}

static void pcie_aspm(struct exam *exam)
{
    static const char path[] = "/sys/module/pcie_aspm/parameters/policy";
    const char *policy = exam_choice(exam, exam_read(exam, "%s", path));
    if (!policy)
        return;
    exam_found(exam, "policy is %s", policy);
    if (!is(policy, "performance"))
        exam_boot_with(exam, "pcie_aspm.policy", "performance");
}

static void iommu(struct exam *exam)
{
    const char *type = exam_read(exam, "%s/iommu_group/type", hp_priv_pci_dir(exam));
    if (!type || !*type) {
        exam_garbled(exam);
        return;
    }
    exam_found(exam, "%.40s", type);
    if (!is(type, "identity"))
        exam_boot_with(exam, "iommu.passthrough", "1");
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
