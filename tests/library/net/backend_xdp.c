#include "backend.h"
#include "test.h"

#include <hotpath/xdp.h>

const enum hp_stamp backend_stamp = HP_STAMP_MONOTONIC;

/* Few frames, so that a leaked one soon shows. */
struct hp_port *backend_open(const struct hp_routes *routes)
{
    struct hp_xdp_opts opts = {.mode = XDP_MODE, .rx_frames = 128, .tx_frames = 8};
    struct hp_port *port;
    assert_ok(hp_xdp_open(&port, test_arena(hp_xdp_footprint(&opts)), routes, &opts, &err));
    assert_int_equal(hp_xdp_get_info(port)->mode, XDP_MODE);
    return port;
}

void backend_close(struct hp_port *port)
{
    hp_port_close(port);
}
