/* On the one device that is bound to vfio-pci, which NIC_DEVICE names. */
#include "backend.h"
#include "test.h"

#include <hotpath/dpdk.h>

const enum hp_stamp backend_stamp = HP_STAMP_NONE;

struct hp_port *backend_open(const struct hp_routes *routes)
{
    struct hp_dpdk_opts opts = {.device = getenv("NIC_DEVICE"), .verify_udp_checksums = true};
    struct hp_routes alone = *routes;
    struct hp_port *port;
    alone.iface = NULL;
    int rc = hp_dpdk_start((const char *[]){"--in-memory", "-a", opts.device, NULL},
                           &(struct hp_dpdk_start_opts){.log = stderr}, &err);
    assert_ok(rc == -EALREADY ? 0 : rc);
    assert_ok(hp_dpdk_register_thread(&err));
    assert_ok(hp_dpdk_open(&port, test_arena(hp_dpdk_footprint(&opts)), &alone, &opts, &err));
    assert_string_equal(port->mode, getenv("NIC_MODE"));
    return port;
}

void backend_close(struct hp_port *port)
{
    hp_port_close(port);
}
