/* With the default options, but for the way of waiting. NIC_MODE is what the port must say. */
#include "backend.h"
#include "test.h"

#include <hotpath/xdp.h>

const enum hp_stamp backend_stamp = HP_STAMP_MONOTONIC;

struct hp_port *backend_open(const struct hp_routes *routes)
{
    const char *mode = getenv("NIC_MODE");
    assert_non_null(mode);
    struct hp_xdp_opts opts = {.wait = strstr(mode, "blocking")    ? HP_WAIT_BLOCK
                                       : strstr(mode, "busy-poll") ? HP_WAIT_BUSY_POLL
                                                                   : HP_WAIT_SPIN};
    struct hp_port *port;
    assert_ok(hp_xdp_open(&port, test_arena(hp_xdp_footprint(&opts)), routes, &opts, &err));
    assert_string_equal(port->mode, mode);
    return port;
}

void backend_close(struct hp_port *port)
{
    hp_port_close(port);
}
