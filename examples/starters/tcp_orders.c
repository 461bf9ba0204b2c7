/* Sends lines to a TCP echo server, and waits for each answer. Given an interface, and root, it
 * does so past the kernel, over AF_XDP; only the options of hp_tcp_open() differ.
 */
#include <hotpath/clock.h>
#include <hotpath/tcp.h>
#include <hotpath/version.h>
#include <hotpath/xdp.h>

#include <stdio.h>

#define ORDERS 1000

static struct hp_clock timer;
static struct hp_port *port; /* NULL for a kernel socket */
static struct hp_tcp *tcp;

/* One turn of a hot loop. A feed's datagrams would come from the same receive. */
static enum hp_tcp_state turn(void)
{
    struct hp_packet packet;
    if (port && hp_port_receive(port, &packet, 1))
        hp_port_release(port, &packet, 1);
    else if (port)
        hp_port_idle(port);
    return hp_tcp_poll(tcp, hp_clock_now_ns(&timer));
}

static bool send_and_await(int number)
{
    char *order = hp_tcp_reserve(tcp, 32);
    size_t size = order ? (size_t)snprintf(order, 32, "order %d\n", number) : 0;
    if (!order || hp_tcp_commit(tcp, size) == HP_SEND_FAILED)
        return false;
    for (size_t arrived = 0; arrived < size; hp_tcp_peek(tcp, &arrived))
        if (turn() != HP_TCP_OPEN)
            return false;
    hp_tcp_release(tcp, size);
    return true;
}

static int trade(struct hp_error *err)
{
    struct hp_tcp_counters counts;
    int answered = 0;
    hp_tcp_connect(tcp);
    while (turn() == HP_TCP_CONNECTING) {
    }
    while (answered < ORDERS && send_and_await(answered))
        answered++;
    hp_tcp_shutdown(tcp);
    while (turn() == HP_TCP_CLOSING) {
    }

    hp_tcp_read_counters(tcp, &counts);
    if (answered < ORDERS)
        return hp_error_set(err, -EIO, HP_CAUSE_ADDRESS, "is an echo server there?",
                            "%s, with %llu bytes unacknowledged",
                            tcp->error ? strerror(-tcp->error) : "the server closed",
                            (unsigned long long)counts.unacked_bytes);
    printf("%s: %d answers, round trip %llu ns\n", tcp->name, answered,
           (unsigned long long)counts.round_trip_ns);
    return 0;
}

int main(int argc, char **argv)
{
    struct hp_arena arena;
    struct hp_endpoint server;
    struct hp_error err;
    if (argc == 2 && !strcmp(argv[1], "--version"))
        return puts("tcp_orders " HP_VERSION) < 0;
    bool helps = argc == 2 && !strcmp(argv[1], "--help");
    if (argc < 2 || argc > 3 || argv[1][0] == '-')
        return fputs("usage: tcp_orders IP:PORT [IFACE]\n", helps ? stdout : stderr), helps ? 0 : 2;
    const struct hp_routes routes = {argv[2], .destinations = &server, .destination_count = 1};
    size_t size_bytes = hp_tcp_footprint(NULL) + (argc > 2 ? hp_xdp_footprint(NULL) : 0);
    int rc = hp_endpoint_parse(&server, argv[1], &err) || hp_clock_init(&timer, NULL, &err) ||
             hp_arena_create(&arena, size_bytes, NULL, &err) ||
             (argc > 2 && hp_xdp_open(&port, &arena, &routes, NULL, &err)) ||
             hp_tcp_open(&tcp, &arena, server, &(struct hp_tcp_opts){.port = port}, &err) ||
             trade(&err);
    if (rc)
        fprintf(stderr, "%s; %s\n", err.what, err.fix);
    hp_tcp_close(tcp);
    hp_port_close(port);
    return rc;
}
