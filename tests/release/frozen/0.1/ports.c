/* Calls every function of the ports. It needs root, and an Ethernet interface "trader" that has
 * 10.77.0.2 in a network namespace of its own. It writes in the current folder.
 */
#include "check.h"

#include <hotpath/dpdk.h>
#include <hotpath/pcap.h>
#include <hotpath/socket.h>
#include <hotpath/xdp.h>

static struct hp_line line;
static struct hp_endpoint destination;
static struct hp_routes routes = {
    .lines = &line, .line_count = 1, .destinations = &destination, .destination_count = 1};

static void expect(struct hp_port *port, const char *text)
{
    struct hp_packet packet;
    for (uint64_t end_ns = hp_clock_now_ns(&the_clock) + 5000000000;
         !hp_port_receive(port, &packet, 1);) {
        CHECK(hp_clock_now_ns(&the_clock) < end_ns);
        hp_port_idle(port);
    }
    CHECK(packet.size_bytes == strlen(text) && !memcmp(packet.data, text, packet.size_bytes));
    hp_port_release(port, &packet, 1);
}

static void use_socket_and_pcap(void)
{
    struct hp_port *inner, *port;
    struct hp_port_counters counters;
    char text[HP_ENDPOINT_TEXT_BYTES];
    uint64_t dropped = 1;
    OK(hp_line_parse(&line, "127.0.0.1:9000", &err));
    OK(hp_endpoint_parse(&destination, hp_endpoint_format(line.to, text), &err));
    CHECK(hp_endpoint_equal(line.to, destination) && !hp_endpoint_is_multicast(destination));
    OK(hp_socket_open(&inner, &arena, &routes, NULL, &err));
    CHECK(hp_socket_get_info(inner)->source.port == 9000);
    OK(hp_pcap_tap(&port, &arena, &the_clock, inner, "ports.pcap", &routes, NULL, &err));
    CHECK(hp_port_reserve(port));
    hp_port_abort(port);
    char *room = hp_port_reserve(port);
    CHECK(room);
    *room = 'a';
    CHECK(hp_port_commit(port, 0, 1) == HP_SEND_SENT &&
          hp_port_send(port, 0, "bc", 2) == HP_SEND_SENT);
    expect(port, "a");
    expect(port, "bc");
    hp_port_read_counters(port, &counters);
    CHECK(counters.sent == 2 && !hp_pcap_drain(port, &dropped, &err) && !dropped);
    hp_port_close(port);
    hp_port_close(inner);

    OK(hp_pcap_open(&port, &arena, "ports.pcap", NULL, NULL, &err));
    expect(port, "a");
    CHECK(hp_pcap_status(port, &err) == 1);
    hp_port_close(port);
}

static void use_bypass(void)
{
    static const char *const arguments[] = {"--no-huge", "-m",          "64",
                                            "--no-pci",  "--no-shconf", NULL};
    struct hp_port *port;
    routes.iface = "trader";
    OK(hp_line_parse(&line, "10.77.0.2:9000", &err));
    OK(hp_endpoint_parse(&destination, "239.77.0.1:9000", &err));
    OK(hp_xdp_open(&port, &arena, &routes, NULL, &err));
    CHECK(hp_xdp_get_info(port)->mode != HP_XDP_BEST && !hp_xdp_check(port, &err));
    hp_port_close(port);

    OK(hp_dpdk_start(arguments, NULL, &err));
    OK(hp_dpdk_register_thread(&err));
    OK(hp_dpdk_open(&port, &arena, &routes,
                    &(struct hp_dpdk_opts){.device = "net_af_packet0,iface=trader"}, &err));
    CHECK(hp_dpdk_get_info(port)->source.port == 9000 &&
          hp_port_send(port, 0, "a", 1) == HP_SEND_SENT);
    hp_port_close(port);
}

int main(void)
{
    set_up(hp_socket_footprint(NULL) + hp_pcap_tap_footprint(NULL) + hp_pcap_footprint(NULL) +
           hp_xdp_footprint(NULL) + hp_dpdk_footprint(NULL));
    use_socket_and_pcap();
    use_bypass();
    return 0;
}
