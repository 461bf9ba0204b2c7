/* What port.h promises, checked against each back end with kernel sockets as the peer.
 *
 * A back end's build says what it is. WHOLE_FRAMES: it parses frames itself. FROM_FILE: it replays
 * a capture, so it joins nothing, loses nothing, and its sends go nowhere. REAL_NIC: it runs in
 * a guest, on a NIC and not on veth.
 */
#include "backend.h"
#include "net.h"
#include "test.h"

#include "net/udp.h"
#include "os/os.h"

#ifdef REAL_NIC
#define FLOOD 5000
#else
#define FLOOD 20000
#endif

enum {
    GROUP_A,
    GROUP_B,
    UNICAST,
    ONE_SOURCE,
    LINE_COUNT
};

static const struct hp_line lines[] = {
    [GROUP_A] = {{GROUP_IP, 5000}, 0},
    [GROUP_B] = {{GROUP_IP + 1, 5000}, 0},
    [UNICAST] = {{NEAR_IP, 5002}, 0},
    [ONE_SOURCE] = {{0xE84D0001, 5003}, FAR_IP},
};
static const struct hp_endpoint destinations[] = {
    {FAR_IP, 6000}, {FAR_IP, 6001}, {GROUP_IP + 9, 6002}};
static const struct hp_routes routes = {"near", lines, LINE_COUNT, destinations, 3, 0};

static struct hp_port *port;
static int peer; /* bound to destination 0 */

static void close_port(void *unused)
{
    (void)unused;
    if (port)
        backend_close(port);
    port = NULL;
}

static void open_port(void)
{
    net_open(1);
    peer = net_udp(FAR, destinations[0]);
    port = backend_open(&routes);
    at_test_end(close_port, NULL);
}

static void send_text(unsigned line, const char *text)
{
    net_send(peer, lines[line].to, text, strlen(text));
}

static void send_from_port(size_t destination, const void *payload, size_t size_bytes)
{
    enum hp_send answer;
    WAIT_UNTIL((answer = hp_port_send(port, destination, payload, size_bytes)) != HP_SEND_FULL) {
        hp_port_idle(port);
    }
    assert_int_not_equal(answer, HP_SEND_FAILED);
}

TEST(a_packet_names_its_line_and_its_sender)
{
    open_port();
    for (unsigned line = 0; line < LINE_COUNT; line++) {
        send_text(line, "tick");
        struct hp_packet packet = await_packet(port);
        assert_int_equal(packet.line, line);
        assert_true(hp_endpoint_equal(packet.from, destinations[0]));
        hp_port_release(port, &packet, 1);
    }
    assert_int_equal(counters_of(port).received, LINE_COUNT);
    assert_int_equal(hp_port_receive(port, &(struct hp_packet){0}, 1), 0);
}

TEST(other_groups_ports_and_sources_stay_out)
{
    open_port();
    net_run(FAR, "ip address replace 10.77.0.9/24 dev far");
    net_send(peer, (struct hp_endpoint){GROUP_IP + 2, 5000}, "group", 5);
    net_send(peer, (struct hp_endpoint){GROUP_IP, 5001}, "port", 4);
    net_send(net_udp(FAR, (struct hp_endpoint){0x0A4D0009, 1}), lines[ONE_SOURCE].to, "source", 6);
    send_text(ONE_SOURCE, "ours");
    expect_packet(port, ONE_SOURCE, "ours");
    assert_int_equal(hp_port_receive(port, &(struct hp_packet){0}, 1), 0);
}

TEST(the_stamp_lies_between_sending_and_receiving_on_the_clock_it_names)
{
    clockid_t clock = backend_stamp == HP_STAMP_MONOTONIC ? CLOCK_MONOTONIC : CLOCK_REALTIME;
    struct hp_packet packet = {.stamp_clock = UINT16_MAX};
    uint64_t before_ns = 0;
    open_port();
    WAIT_UNTIL(packet.stamp_clock == backend_stamp) {
        before_ns = hp_priv_system_ns(clock);
        send_text(GROUP_A, "tick");
        packet = await_packet(port);
        hp_port_release(port, &packet, 1);
    }
    if (backend_stamp == HP_STAMP_NONE)
        assert_int_equal(packet.stamp_ns, 0);
    else
        assert_in_range(packet.stamp_ns, before_ns, hp_priv_system_ns(clock));
}

TEST(every_size_passes_both_ways_unchanged)
{
    unsigned char payload[1472];
    open_port();
    assert_int_equal(port->max_payload_bytes, sizeof payload);
    for (size_t size = 0; size <= sizeof payload; size++) {
        for (size_t i = 0; i < size; i++)
            payload[i] = (unsigned char)random_u64();
        net_send(peer, lines[size % LINE_COUNT].to, payload, size);
        struct hp_packet packet = await_packet(port);
        assert_int_equal(packet.size_bytes, size);
        assert_memory_equal(packet.data, payload, size);
        send_from_port(0, packet.data, size);
        hp_port_release(port, &packet, 1);
#ifndef FROM_FILE
        unsigned char back[2048];
        assert_int_equal(await_bytes(port, peer, back, sizeof back), size);
        assert_memory_equal(back, payload, size);
#endif
    }
}

TEST(held_packets_stay_intact_and_may_be_released_in_any_order)
{
    open_port();
    for (uint32_t round = 0; round < 40; round++) {
        struct hp_packet held[48];
        for (uint32_t i = 0; i < 48; i++)
            net_send(peer, lines[GROUP_A].to, &(uint32_t){round * 48 + i}, 4);
        size_t count = 0;
        WAIT_UNTIL(count == 48) {
            size_t wanted = 1 + random_under(48 - count);
            size_t got = hp_port_receive(port, held + count, wanted);
            assert_true(got <= wanted);
            count += got;
            hp_port_idle(port);
        }
        for (uint32_t i = 0; i < 48; i++)
            assert_memory_equal(held[i].data, &(uint32_t){round * 48 + i}, 4);
        while (count) {
            size_t at = random_under(count);
            hp_port_release(port, &held[at], 1);
            held[at] = held[--count];
        }
    }
}

#if defined WHOLE_FRAMES && !defined FROM_FILE
TEST(every_size_passes_both_ways_over_tcp)
{
    open_port();
    struct net_connection connection = net_connect(port, FAR_IP);
    for (size_t size = 1; size <= 1500; size++)
        net_converse(connection, size);
    hp_tcp_close(connection.tcp);
}
#endif

#ifndef FROM_FILE
/* A NIC picks the queue by a hash of the addresses and ports. */
TEST(every_sender_is_heard_on_every_line)
{
    open_port();
    for (uint16_t source = 7000; source < 7064; source++) {
        net_send(net_udp(FAR, (struct hp_endpoint){FAR_IP, source}), lines[source % LINE_COUNT].to,
                 "tick", 4);
        expect_packet(port, source % LINE_COUNT, "tick");
    }
}

static void await_check(int wanted)
{
    WAIT_UNTIL(hp_port_check(port, &err) == wanted) {
        hp_port_idle(port);
    }
}

TEST(a_check_tells_when_the_cable_is_out_and_the_port_works_once_it_is_back)
{
    open_port();
    assert_int_not_equal(hp_port_check(port, &err), -ENOLINK);
    net_plug(false);
    await_check(-ENOLINK);
#ifdef OWN_STACK
    assert_int_equal(hp_port_send(port, 0, "lost", 4), HP_SEND_FAILED);
    assert_int_equal(port->last_error, -ENETDOWN);
#endif
    net_plug(true);
    await_check(0);
    /* The far side is a moment behind. */
    struct hp_packet packet;
    WAIT_UNTIL(hp_port_receive(port, &packet, 1)) {
        send_text(GROUP_A, "tick");
        hp_port_idle(port);
    }
    hp_port_release(port, &packet, 1);
    send_from_port(0, "back", 4);
    expect_datagram(port, peer, "back");
}

TEST(sends_reach_the_destination_named_and_leave_from_the_unicast_line)
{
    open_port();
    int second = net_udp(FAR, destinations[1]);
    int member = net_udp(FAR, destinations[2]);
    struct ip_mreq join = {{htonl(destinations[2].ip)}, {htonl(FAR_IP)}};
    assert_int_equal(setsockopt(member, IPPROTO_IP, IP_ADD_MEMBERSHIP, &join, sizeof join), 0);

    send_from_port(2, "group", 5);
    send_from_port(0, "first", 5);
    send_from_port(1, "second", 6);
    send_from_port(0, "", 0);
    expect_datagram(port, member, "group");
    expect_datagram(port, second, "second");
    expect_datagram(port, peer, "first");

    struct sockaddr_in from = {0};
    socklen_t size = sizeof from;
    assert_int_equal(recvfrom(peer, NULL, 0, 0, (struct sockaddr *)&from, &size), 0);
    assert_true(hp_endpoint_equal(from_sockaddr(&from), lines[UNICAST].to));
    assert_int_equal(counters_of(port).sent, 4);
}

TEST(aborted_and_refused_sends_never_leave_and_leak_nothing)
{
    open_port();
    for (int i = 0; i < 20000; i++) {
        char *room = hp_port_reserve(port);
        assert_non_null(room);
        memset(room, 'x', port->max_payload_bytes);
        if (i % 3 == 0)
            hp_port_abort(port);
        else if (i % 3 == 1)
            assert_int_equal(hp_port_commit(port, 3, 1), HP_SEND_FAILED);
        else
            assert_int_equal(hp_port_commit(port, 0, port->max_payload_bytes + 1), HP_SEND_FAILED);
    }
    send_from_port(0, "real", 4);
    expect_datagram(port, peer, "real");
}

TEST(a_reservation_survives_idling_and_receiving)
{
    open_port();
    send_from_port(0, "before", 6);
    memcpy(hp_port_reserve(port), "kept", sizeof "kept");
    hp_port_idle(port);
    send_text(GROUP_A, "tick");
    expect_packet(port, GROUP_A, "tick");
    assert_in_range(hp_port_commit(port, 0, 4), HP_SEND_SENT, HP_SEND_QUEUED);
    expect_datagram(port, peer, "before");
    expect_datagram(port, peer, "kept");
}

TEST(a_run_of_sends_without_idling_arrives_once_and_in_order)
{
    open_port();
    send_from_port(0, "resolved", 8);
    expect_datagram(port, peer, "resolved");
    for (uint32_t i = 0; i < 5000; i++)
        send_from_port(0, &i, sizeof i);
    for (uint32_t i = 0, got; i < 5000; i++) {
        assert_int_equal(await_bytes(port, peer, &got, sizeof got), sizeof got);
        assert_int_equal(got, i);
    }
    assert_int_equal(port->queued, 0);
}

TEST(a_flood_loses_packets_in_the_open_and_the_port_recovers)
{
    open_port();
    for (int i = 0; i < FLOOD; i++)
        send_text(GROUP_A, "flood");
    struct hp_packet packet;
    uint64_t heard = 0;
    bool is_over = false;
    for (uint64_t since_ns = 0;;) {
        if (hp_port_receive(port, &packet, 1)) {
            heard += packet.line == GROUP_A && packet.size_bytes == 5;
            is_over |= packet.size_bytes == 3;
            hp_port_release(port, &packet, 1);
        } else if (is_over) {
            break;
        } else {
            hp_port_idle(port);
            send_text(GROUP_A, "end");
            keep_waiting(&since_ns, "the port hears again");
        }
    }
    struct hp_port_counters counters = counters_of(port);
#ifdef REAL_NIC
    /* An emulated NIC may make the wire wait instead. */
    if (heard == FLOOD)
        return;
#endif
    assert_true(heard < FLOOD);
    assert_true(counters.rx_dropped || counters.rx_ring_full);
}
#endif

#if !defined FROM_FILE && !defined REAL_NIC
TEST(a_check_tells_when_the_interface_was_deleted_and_made_again)
{
    open_port();
#if defined OWN_STACK && OWN_STACK
    int index = 0; /* nothing of the kernel's is held, so only a new index shows */
#else
    int index = (int)if_nametoindex("near");
#endif
    net_run(NEAR, text_of("ip link delete near; ip link add near index %d up type veth peer name "
                          "other index 99; ip link set other up; "
                          "ip address add 10.77.0.2/24 dev near",
                          index ? index : 98));
    WAIT_UNTIL(!net_try(NEAR, "ip link show near | grep -q 'state UP'")) {
    }
    assert_int_equal(hp_port_check(port, &err), -ENOLINK);
    assert_int_equal(hp_port_check(port, &err), -ENOLINK);
}

static bool switch_lists(const char *group)
{
    return !net_try(FAR, text_of("bridge mdb show | grep -q 'port far grp %s '", group));
}

TEST(a_snooping_switch_keeps_the_group_while_the_port_answers_its_queries)
{
    for (int version = 2; version <= 3; version++) {
        net_open(1);
        net_run(FAR,
                text_of("ip link add switch type bridge mcast_snooping 1 mcast_igmp_version %d "
                        "mcast_query_use_ifaddr 1 mcast_query_interval 100 "
                        "mcast_startup_query_interval 100 "
                        "mcast_query_response_interval 10 mcast_membership_interval 200; "
                        "ip address flush dev far; ip link set far master switch; "
                        "ip address add 10.77.0.1/24 dev switch; ip link set switch up; "
                        "ip link set switch type bridge mcast_querier 1",
                        version));
        port = backend_open(&(struct hp_routes){.iface = "near", .lines = lines, .line_count = 3});
        at_test_end(close_port, NULL);

        /* Longer than a membership lasts after the last unasked report. */
        for (int step = 0; step < 3500; step++) {
            assert_int_equal(hp_port_receive(port, &(struct hp_packet){0}, 1), 0);
            hp_port_idle(port);
            hp_priv_sleep_ns(1000000);
        }
        WAIT_UNTIL(switch_lists("239.77.0.1") && switch_lists("239.77.0.2")) {
            hp_port_receive(port, &(struct hp_packet){0}, 1);
            hp_port_idle(port);
        }
        close_port(NULL);
        WAIT_UNTIL(!switch_lists("239.77.0.1")) {
        }
    }
}
#endif

#ifdef WHOLE_FRAMES
static void inject(int tap, const unsigned char *frame, size_t size_bytes)
{
    assert_int_equal(send(tap, frame, size_bytes, 0), size_bytes);
}

/* Puts four bytes into a frame, and returns its new size. */
static size_t splice_in(unsigned char *frame, size_t size_bytes, size_t at, uint32_t value)
{
    memmove(frame + at + 4, frame + at, size_bytes - at);
    store32(frame + at, value);
    return size_bytes + 4;
}

static void mend_ip_checksum(unsigned char *ip)
{
    store16(ip + 10, 0);
    store16(ip + 10, hp_priv_checksum(ip, (size_t)(ip[0] & 15) * 4));
}

TEST(padded_tagged_and_optioned_frames_are_read_and_fragments_are_counted)
{
    unsigned char frame[256] = {0};
    unsigned char *ip = frame + ETHERNET_BYTES;
    struct hp_endpoint to = lines[GROUP_A].to;
    open_port();
    int tap = net_tap();

    inject(tap, frame, net_frame(frame, 0, to, "padded") + 20);
    expect_packet(port, GROUP_A, "padded");
#ifndef REAL_NIC /* which drops a VLAN that it was not told of */
    inject(tap, frame, net_frame(frame, 141, to, "tagged"));
    expect_packet(port, GROUP_A, "tagged");
    inject(tap, frame, splice_in(frame, net_frame(frame, 141, to, "twice"), 12, 0x88A80007));
    expect_packet(port, GROUP_A, "twice");
#endif

    size_t size = net_frame(frame, 0, to, "options");
    while (ip[0] < 0x4F) {
        size = splice_in(frame, size, ETHERNET_BYTES + IP_BYTES, 0x01010101);
        ip[0]++;
        store16(ip + 2, load16(ip + 2) + 4);
        mend_ip_checksum(ip);
        inject(tap, frame, size);
        expect_packet(port, GROUP_A, "options");
    }

    size = net_frame(frame, 0, to, "fragment");
    store16(ip + 6, 0x2000);
    mend_ip_checksum(ip);
    inject(tap, frame, size);
    size = net_frame(frame, 0, to, "longer than its frame");
    store16(ip + IP_BYTES + 4, 500);
    inject(tap, frame, size);
    inject(tap, frame, net_frame(frame, 0, to, "after"));
    expect_packet(port, GROUP_A, "after");
#if defined OWN_STACK && !defined REAL_NIC
    /* net_af_packet has the kernel reassemble, so it never sees the fragment. */
    assert_int_equal(counters_of(port).rx_malformed, 1);
#else
    assert_int_equal(counters_of(port).rx_malformed, 2);
#endif
}
#endif

TEST(it_opens_again_at_once_after_closing)
{
    open_port();
    for (int i = 0; i < 5; i++) {
        close_port(NULL);
        port = backend_open(&routes);
        at_test_end(close_port, NULL);
        send_text(GROUP_A, "again");
        expect_packet(port, GROUP_A, "again");
    }
}

TEST(forty_groups_are_no_trouble)
{
    struct hp_line many[40];
    for (uint32_t i = 0; i < 40; i++)
        many[i] = (struct hp_line){{GROUP_IP + i, 5000}, 0};
    net_open(1);
    peer = net_udp(FAR, destinations[0]);
    port = backend_open(&(struct hp_routes){.iface = "near", .lines = many, .line_count = 40});
    at_test_end(close_port, NULL);
    for (unsigned i = 0; i < 40; i++) {
        net_send(peer, many[i].to, "tick", 4);
        expect_packet(port, i, "tick");
    }
}
