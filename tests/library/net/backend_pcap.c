/* The replay port, reading a capture that is being taken on the near side as the test goes. */
#include "backend.h"
#include "net.h"
#include "test.h"

#include "net/udp.h"
#include "os/os.h"

#include <hotpath/pcap.h>

#include <linux/if_ether.h>
#include <linux/if_packet.h>
#include <net/if.h>

const enum hp_stamp backend_stamp = HP_STAMP_CAPTURE;

static int tap;
static bool has_header;
static struct hp_port_ops ops;
static const struct hp_port_ops *replay_ops;

static ssize_t read_capture(void *unused, char *bytes, size_t size)
{
    (void)unused;
    if (!has_header) {
        const uint32_t header[] = {0xA1B23C4D, 0x00040002, 0, 0, 65535, 1};
        has_header = true;
        memcpy(bytes, header, sizeof header);
        return sizeof header;
    }
    uint32_t got = (uint32_t)recv(tap, bytes + 16, size - 16, 0);
    uint64_t now_ns = hp_priv_system_ns(CLOCK_REALTIME);
    const uint32_t record[] = {(uint32_t)(now_ns / 1000000000), (uint32_t)(now_ns % 1000000000),
                               got, got};
    memcpy(bytes, record, sizeof record);
    return 16 + (ssize_t)got;
}

/* A file always has its next frame at hand, so the port is asked only when this one does. */
static size_t receive_if_captured(struct hp_port *port, struct hp_packet *packets, size_t max_count)
{
    size_t count = 0;
    while (count < max_count && poll(&(struct pollfd){tap, POLLIN, 0}, 1, 0) > 0)
        count += replay_ops->receive(port, packets + count, 1);
    return count;
}

struct hp_port *backend_open(const struct hp_routes *routes)
{
    struct sockaddr_ll near = {.sll_family = AF_PACKET,
                               .sll_protocol = htons(ETH_P_ALL),
                               .sll_ifindex = (int)if_nametoindex("near")};
    tap = net_socket(NEAR, AF_PACKET, SOCK_RAW, 0);
    assert_int_equal(bind(tap, (struct sockaddr *)&near, sizeof near), 0);
    has_header = false;

    struct hp_pcap_opts opts = {
        .max_payload_bytes = 1472,
        .stream = fopencookie(NULL, "r", (cookie_io_functions_t){.read = read_capture})};
    struct hp_port *port;
    assert_ok(
        hp_pcap_open(&port, test_arena(hp_pcap_footprint(&opts)), "live", routes, &opts, &err));
    replay_ops = port->ops;
    ops = *replay_ops;
    ops.receive = receive_if_captured;
    port->ops = &ops;
    return port;
}

void backend_close(struct hp_port *port)
{
    hp_port_close(port);
}
