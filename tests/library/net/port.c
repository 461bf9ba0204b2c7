/* Addresses, the interface over a port of the user's own, and the socket port's refusals. */
#include "test.h"

#include <hotpath/socket.h>

#include <unistd.h>

TEST(addresses_are_parsed_strictly)
{
    static const char *const bad[] = {
        "",         "127.0.0.1",     "127.0.0.1:",   "127.0.0.1:0",
        "127.1:80", "localhost:80",  "127.0.0.1:-1", "127.0.0.1:65536",
        "[::1]:80", "127.0.0.1:80x", "x@127.0.0.1:1"};
    char text[HP_ENDPOINT_TEXT_BYTES];
    struct hp_line line;
    for (size_t i = 0; i < sizeof bad / sizeof *bad; i++)
        assert_invalid(hp_line_parse(&line, bad[i], &err), bad[i]);
    assert_ok(hp_line_parse(&line, "127.0.0.9@232.1.2.255:65535", &err));
    assert_int_equal(line.source_ip, 0x7F000009);
    assert_true(hp_endpoint_is_multicast(line.to));
    assert_string_equal(hp_endpoint_format(line.to, text), "232.1.2.255:65535");
}

struct own_port {
    struct hp_port port;
    char room[8];
    bool full;
    enum hp_send answer;
    int commits, aborts;
};

static void *own_reserve(struct hp_port *port)
{
    struct own_port *self = (struct own_port *)port;
    return self->full ? NULL : self->room;
}

static enum hp_send own_commit(struct hp_port *port, size_t destination, size_t size_bytes)
{
    (void)destination, (void)size_bytes;
    ((struct own_port *)port)->commits++;
    return ((struct own_port *)port)->answer;
}

static void own_abort(struct hp_port *port)
{
    ((struct own_port *)port)->aborts++;
}

TEST(a_port_of_your_own_gets_checked_arguments_and_counters_for_free)
{
    static const struct hp_port_ops ops = {
        .reserve = own_reserve, .commit = own_commit, .abort = own_abort};
    struct own_port own = {.port = {.ops = &ops, .destination_count = 1, .max_payload_bytes = 8}};
    struct hp_port *port = &own.port;
    static const char payload[16] = "payload";

    assert_int_equal(hp_port_send(port, 0, payload, 8), HP_SEND_SENT);
    assert_int_equal(hp_port_send(port, 0, payload, 9), HP_SEND_FAILED);
    assert_int_equal(port->last_error, -EMSGSIZE);
    assert_int_equal(hp_port_send(port, 1, payload, 8), HP_SEND_FAILED);
    assert_int_equal(port->last_error, -EDESTADDRREQ);
    own.answer = HP_SEND_QUEUED;
    assert_int_equal(hp_port_send(port, 0, payload, 8), HP_SEND_QUEUED);
    own.full = true;
    assert_int_equal(hp_port_send(port, 0, payload, 8), HP_SEND_FULL);
    assert_int_equal(own.commits, 2);
    assert_int_equal(own.aborts, 2);

    struct hp_port_counters counters;
    hp_port_idle(port);
    hp_port_read_counters(port, &counters);
    assert_int_equal(counters.sent, 2);
    assert_int_equal(counters.send_full, 1);
    assert_int_equal(counters.send_failed, 2);
    assert_int_equal(counters.rx_dropped, HP_COUNT_UNKNOWN);
    assert_ok(hp_port_check(port, &err));
    assert_null(hp_socket_get_info(port));
    hp_port_close(port);
}

static int try_open(const char *iface, struct hp_endpoint first, struct hp_endpoint second)
{
    struct hp_arena *arena = test_arena(hp_socket_footprint(NULL));
    struct hp_line lines[] = {{first, 0}, {second, 0}};
    struct hp_port *port;
    int free_fd = dup(STDERR_FILENO);
    close(free_fd);
    int rc =
        hp_socket_open(&port, arena, &(struct hp_routes){.iface = iface, lines, 2}, NULL, &err);
    hp_port_close(port);
    assert_true(!rc || !arena->used_bytes);
    assert_int_equal(dup(STDERR_FILENO), free_fd);
    close(free_fd);
    return rc;
}

TEST(a_socket_port_that_cannot_open_says_why_and_leaves_nothing_behind)
{
    struct hp_endpoint here = {0x7F4E0000 | ((uint32_t)getpid() & 0xFFFF), 26000};
    struct hp_endpoint next = {here.ip, 26001};
    struct hp_endpoint group = {0xEF000001, 26000};
    struct hp_port *port;
    assert_ok(try_open(NULL, here, next));
    assert_invalid(try_open(NULL, here, here), "lines 0 and 1 are both");
    assert_invalid(try_open(NULL, here, (struct hp_endpoint){0, 1}), "line 1");
    assert_error(try_open(NULL, here, group), -EINVAL, HP_CAUSE_INTERFACE, "needs an interface");
    assert_error(try_open("no-such", here, next), -ENODEV, HP_CAUSE_INTERFACE, "no-such");
    assert_invalid(hp_socket_open(&port, test_arena(1), &(struct hp_routes){0}, NULL, &err),
                   "at least");

    struct hp_routes taken = {.lines = &(struct hp_line){next, 0}, .line_count = 1};
    assert_error(hp_socket_open(&port, test_arena(1), &taken, NULL, &err), -ENOSPC,
                 HP_CAUSE_NO_SPACE, "missing");
    assert_ok(hp_socket_open(&port, test_arena(hp_socket_footprint(NULL)), &taken, NULL, &err));
    assert_error(try_open(NULL, here, next), -EADDRINUSE, HP_CAUSE_BUSY, ":26001");
    hp_port_close(port);
}
