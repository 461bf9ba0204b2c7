#include "backend.h"
#include "net.h"
#include "test.h"

#include <hotpath/dpdk.h>

const enum hp_stamp backend_stamp = HP_STAMP_NONE;

/* With OWN_STACK the kernel loses its address, so only the port can answer ARP and IGMP. */
struct hp_port *backend_open(const struct hp_routes *routes)
{
    static const char *const arguments[] = {"--no-huge", "-m",          "64",
                                            "--no-pci",  "--no-shconf", NULL};
    struct hp_dpdk_opts opts = {.device = "net_af_packet0,iface=near",
                                .verify_udp_checksums = true};
    struct hp_routes chosen = *routes;
    struct hp_port *port;
    if (OWN_STACK) {
        net_run(NEAR, "ip address flush dev near");
        chosen.iface = NULL;
    }
    setenv("RUNTIME_DIRECTORY", test_folder(), 1);
    int rc = hp_dpdk_start(arguments, NULL, &err);
    assert_ok(rc == -EALREADY ? 0 : rc);
    assert_ok(hp_dpdk_register_thread(&err));
    assert_ok(hp_dpdk_open(&port, test_arena(hp_dpdk_footprint(&opts)), &chosen, &opts, &err));
    return port;
}

void backend_close(struct hp_port *port)
{
    hp_port_close(port);
}
