#include "backend.h"
#include "test.h"

#include <hotpath/socket.h>

const enum hp_stamp backend_stamp = HP_STAMP_WALL;

struct hp_port *backend_open(const struct hp_routes *routes)
{
    struct hp_socket_opts opts = {.max_payload_bytes = 1472};
    struct hp_port *port;
    assert_ok(hp_socket_open(&port, test_arena(hp_socket_footprint(&opts)), routes, &opts, &err));
    return port;
}

void backend_close(struct hp_port *port)
{
    hp_port_close(port);
}
