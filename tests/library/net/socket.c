/* The socket port's own options and counters. */
#include "net.h"
#include "test.h"

#include "os/os.h"

#include <hotpath/socket.h>

#include <unistd.h>

static const struct hp_line line = {{NEAR_IP, 5000}, 0};
static const struct hp_endpoint destination = {FAR_IP, 6000};
static struct hp_port *port;

static void close_port(void *unused)
{
    (void)unused;
    hp_port_close(port);
    port = NULL;
}

static int open_port(struct hp_socket_opts opts)
{
    struct hp_routes routes = {"near", &line, 1, &destination, 1, 0};
    close_port(NULL);
    int rc = hp_socket_open(&port, test_arena(hp_socket_footprint(&opts)), &routes, &opts, &err);
    at_test_end(close_port, NULL);
    return rc;
}

TEST(what_was_obtained_is_read_back)
{
    net_open(1);
    assert_ok(open_port((struct hp_socket_opts){.wait = HP_WAIT_BUSY_POLL,
                                                .receive_buffer_bytes = 64 << 20,
                                                .send_buffer_bytes = 1 << 20}));
    const struct hp_socket_info *info = hp_socket_get_info(port);
    assert_int_equal(info->receive_buffer_bytes, 64 << 20);
    assert_int_equal(info->send_buffer_bytes, 1 << 20);
    assert_int_equal(info->busy_poll_us, 50);
    assert_string_equal(port->mode, "busy-poll");
    assert_error(open_port((struct hp_socket_opts){.stamps = HP_SOCKET_STAMPS_HARDWARE}), -ENOTSUP,
                 HP_CAUSE_UNSUPPORTED, "hwstamp_ctl -i near");
}

static void ask_for_too_much(void)
{
    struct hp_socket_opts opts = {.receive_buffer_bytes = 1 << 29};
    assert_int_equal(setuid(65534), 0);
    assert_error(open_port(opts), -ENOBUFS, HP_CAUSE_NO_SPACE, "net.core.rmem_max=536870912");
    opts.allow_smaller_buffers = true;
    assert_ok(open_port(opts));
    assert_true(hp_socket_get_info(port)->receive_buffer_bytes < opts.receive_buffer_bytes);
}

TEST(a_capped_buffer_is_an_error_unless_allowed)
{
    net_open(1);
    assert_int_equal(run_in_child(ask_for_too_much), 0);
}

TEST(drops_are_exact_even_with_no_packet_after_them_and_long_datagrams_are_not_cut)
{
    struct hp_packet packet;
    net_open(1);
    assert_ok(
        open_port((struct hp_socket_opts){.max_payload_bytes = 8, .receive_buffer_bytes = 8192}));
    int peer = net_udp(FAR, destination);
    net_send(peer, line.to, "123456789", 9);
    net_send(peer, line.to, "12345678", 8);
    expect_packet(port, 0, "12345678");
    assert_int_equal(counters_of(port).rx_malformed, 1);

    for (int i = 0; i < 500; i++)
        net_send(peer, line.to, "flood", 5);
    WAIT_UNTIL(counters_of(port).received + counters_of(port).rx_dropped == 501) {
        hp_port_release(port, &packet, hp_port_receive(port, &packet, 1));
    }
    assert_true(counters_of(port).rx_dropped > 400);
}

TEST(a_blocking_port_sleeps_while_idle_and_stamps_can_be_off)
{
    net_open(1);
    assert_ok(
        open_port((struct hp_socket_opts){.wait = HP_WAIT_BLOCK, .stamps = HP_SOCKET_STAMPS_OFF}));
    uint64_t before_ns = hp_priv_system_ns(CLOCK_MONOTONIC);
    hp_port_idle(port);
    assert_true(hp_priv_system_ns(CLOCK_MONOTONIC) - before_ns >= 1000000);
    net_send(net_udp(FAR, destination), line.to, "tick", 4);
    assert_int_equal(await_packet(port).stamp_clock, HP_STAMP_NONE);
}

TEST(an_icmp_error_fails_no_later_send_but_a_lost_route_does)
{
    net_open(1);
    assert_ok(open_port((struct hp_socket_opts){0}));
    for (int i = 0; i < 10; i++)
        assert_int_equal(hp_port_send(port, 0, "nobody listens", 14), HP_SEND_SENT);
    net_run(NEAR, "ip link set near down");
    assert_int_equal(hp_port_send(port, 0, "no way", 6), HP_SEND_FAILED);
    assert_int_equal(port->last_error, -ENETUNREACH);
    assert_error(open_port((struct hp_socket_opts){0}), -ENETDOWN, HP_CAUSE_INTERFACE,
                 "ip link set near up");
}

TEST(with_no_interface_named_it_watches_the_one_that_has_its_address)
{
    const struct hp_line own = {{NEAR_IP, 5000}, 0};
    struct hp_port *unnamed;
    net_open(1);
    assert_ok(hp_socket_open(&unnamed, test_arena(hp_socket_footprint(NULL)),
                             &(struct hp_routes){.lines = &own, .line_count = 1}, NULL, &err));
    assert_ok(hp_port_check(unnamed, &err));
    net_plug(false);
    assert_error(hp_port_check(unnamed, &err), -ENOLINK, HP_CAUSE_INTERFACE, "near has no carrier");
    net_run(NEAR, "ip address flush dev near");
    assert_error(hp_port_check(unnamed, &err), -ENOLINK, HP_CAUSE_ADDRESS, "10.77.0.2");
    hp_port_close(unnamed);
}
