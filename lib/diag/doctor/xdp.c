/* The mode that an AF_XDP port will get, by the driver and the kernel's version. */
#include "diag/doctor/scan.h"
#include "net/drivers.h"

#define VLAN_DRIVER "802.1Q VLAN Support"

static const char *driver_of(struct scan *scan, const char *iface)
{
    const char *name = scan_field(scan, scan_read(scan, SAMPLED "/ethtool/%s/i", iface), "driver");
    if (!name)
        scan_garbled(scan);
    return name;
}

static bool read_version(struct scan *scan, int *version)
{
    const char *release = scan_read(scan, "/proc/sys/kernel/osrelease");
    char *end = NULL;
    long major = release ? strtol(release, &end, 10) : 0;
    long minor = major > 0 && *end == '.' ? strtol(end + 1, NULL, 10) : -1;
    if (minor < 0 || minor > 999 || major > 999)
        return scan_garbled(scan);
    *version = (int)LINUX_VERSION(major, minor);
    return true;
}

static void want_kernel(struct scan *scan, const char *mode, int since)
{
    if (since)
        scan_warn(scan, "this driver has %s from Linux %d.%d", mode, since / 1000, since % 1000);
    else
        scan_warn(scan, "this driver has no %s; use DPDK, or another NIC", mode);
}

/* Returns whether it opens at all. */
static bool find_refusals(struct scan *scan, int version, const char *link, long mtu)
{
    const char *program = strstr(link, "prog/xdp id ");
    if (version < LINUX_VERSION(5, 9)) {
        scan_found(scan, "will not open on this kernel");
        scan_warn(scan, "use Linux 5.9 or later");
    } else if (program) {
        scan_found(scan, "will not open: XDP program %ld is attached",
                   strtol(program + strlen("prog/xdp id "), NULL, 10));
        scan_warn(scan, "stop its owner, which `bpftool prog show` names");
    } else if (strstr(link, "SLAVE") && is(scan->port, scan->opts.iface)) {
        scan_found(scan, "will not open: it is in a bond");
        scan_warn(scan, "name the bond, or ip link set %s nomaster", scan->port);
    } else if (mtu > MAX_XDP_MTU) {
        scan_found(scan, "the MTU is too large for the native modes");
        scan_warn(scan, "ip link set %s mtu 1500", scan->port);
    }
    return scan->verdict.status == HP_CHECK_OK;
}

static void foretell(struct scan *scan, const struct hp_priv_driver *driver, int version)
{
    if (!driver->native_since || version < driver->native_since) {
        scan_found(scan, "generic, copy");
        want_kernel(scan, "native mode", driver->native_since);
        return;
    }
    if (is(scan_field(scan, scan_peek(scan, SAMPLED "/ethtool/%s/k", scan->port),
                      "large-receive-offload"),
           "on")) {
        scan_found(scan, "LRO stands in the way of the native modes");
        scan_warn(scan, "ethtool -K %s lro off", scan->port);
    } else if (!driver->zero_copy_since || version < driver->zero_copy_since) {
        scan_found(scan, "native, copy");
        want_kernel(scan, "zero-copy", driver->zero_copy_since);
    } else {
        scan_found(scan, "native, zero-copy");
    }
}

void hp_priv_check_xdp_mode(struct scan *scan)
{
    const char *name = driver_of(scan, scan->opts.iface);
    const char *link = scan_read(scan, SAMPLED "/link/%s", scan->port);
    bool is_vlan = is(name, VLAN_DRIVER);
    int version = 0;
    long mtu;
    if (is_vlan)
        name = link && strstr(link, "SLAVE") ? "bonding" : driver_of(scan, scan->port);
    if (!name || !link || !read_version(scan, &version) ||
        !scan_number(scan, scan_read(scan, NET_DIR "/%s/mtu", scan->opts.iface), &mtu))
        return;
    scan_found(scan, "%.31s on Linux %d.%d", name, version / 1000, version % 1000);
    if (!find_refusals(scan, version, link, mtu))
        return;

    const struct hp_priv_driver *driver = hp_priv_find_driver(name);
    if (is(name, "bonding") || (is_vlan && is(name, "veth"))) {
        scan_found(scan, "generic, copy");
        scan_warn(scan, "give the port a NIC of its own");
    } else if (driver) {
        foretell(scan, driver, version);
    } else {
        scan_gap(scan, "the driver is not one that is known here");
    }
}
