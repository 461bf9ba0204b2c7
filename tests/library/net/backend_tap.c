/* The tap around a socket port. Its ring is never drained, so the suite also sees it full. */
#include "backend.h"
#include "test.h"

#include <hotpath/pcap.h>
#include <hotpath/socket.h>

const enum hp_stamp backend_stamp = HP_STAMP_WALL;

static struct hp_port *inner;

struct hp_port *backend_open(const struct hp_routes *routes)
{
    static struct hp_clock clock;
    struct hp_socket_opts socket_opts = {.max_payload_bytes = 1472};
    struct hp_pcap_tap_opts opts = {.capacity_bytes = 1};
    struct hp_arena *arena =
        test_arena(hp_socket_footprint(&socket_opts) + hp_pcap_tap_footprint(&opts));
    struct hp_port *port;
    assert_ok(hp_clock_init(
        &clock, &(struct hp_clock_opts){.calibration_ns = 1000000, .allow_system = true}, &err));
    assert_ok(hp_socket_open(&inner, arena, routes, &socket_opts, &err));
    assert_ok(
        hp_pcap_tap(&port, arena, &clock, inner, write_text("out.pcap", ""), routes, &opts, &err));
    return port;
}

void backend_close(struct hp_port *port)
{
    hp_port_close(port);
    hp_port_close(inner);
}
