#include "../0.1/check.h"

#include <hotpath/counters.h>
#include <hotpath/tcp.h>

static struct hp_tcp *ends[2];

static void poll_until(const struct hp_tcp *tcp, enum hp_tcp_state state, size_t unread_bytes)
{
    uint64_t deadline_ns = hp_clock_now_ns(&the_clock) + UINT64_C(20000000000);
    for (size_t size_bytes = 0; tcp->state != state || size_bytes < unread_bytes;) {
        uint64_t now_ns = hp_clock_now_ns(&the_clock);
        CHECK(now_ns < deadline_ns);
        hp_tcp_poll(ends[0], now_ns);
        hp_tcp_poll(ends[1], now_ns);
        hp_tcp_peek(tcp, &size_bytes);
    }
}

int main(void)
{
    const struct hp_endpoint address = {0x7F000001, 26500};
    const struct hp_tcp_opts opts = {.port = NULL,
                                     .local = address,
                                     .send_bytes = 4096,
                                     .receive_bytes = 4096,
                                     .timeout_ns = 30000000000,
                                     .min_resend_ns = 1000000};
    struct hp_counters published;
    set_up(hp_tcp_footprint(&opts) + hp_tcp_footprint(NULL));
    OK(hp_tcp_open(&ends[0], &arena, (struct hp_endpoint){0, 0}, &opts, &err));
    OK(hp_tcp_open(&ends[1], &arena, address, NULL, &err));
    struct hp_tcp *server = ends[0], *client = ends[1];
    OK(hp_counters_create(&published, "frozen",
                          &(struct hp_counters_opts){.max_count = HP_TCP_PUBLISHED_COUNTERS},
                          &err));
    OK(hp_tcp_publish(client, &published, "orders", &err));
    CHECK(HP_TCP_MAX_PER_PORT >= 64 && !strcmp(client->name, "kernel"));

    hp_tcp_listen(server);
    hp_tcp_connect(client);
    CHECK(client->state == HP_TCP_CONNECTING);
    poll_until(client, HP_TCP_OPEN, 0);
    CHECK(hp_endpoint_equal(client->peer, address) && client->local.port);
    char *room = hp_tcp_reserve(client, 8);
    CHECK(room != NULL);
    room[0] = 'a';
    CHECK(hp_tcp_commit(client, 1) == HP_SEND_SENT && hp_tcp_send(client, "bc", 2) == HP_SEND_SENT);
    hp_tcp_shutdown(client);
    CHECK(client->state == HP_TCP_CLOSING);
    poll_until(server, HP_TCP_PEER_CLOSED, 3);

    size_t size_bytes;
    struct hp_tcp_counters counts;
    hp_tcp_release(server, 1);
    CHECK(!memcmp(hp_tcp_peek(server, &size_bytes), "bc", 2) && size_bytes == 2);
    hp_tcp_abort(server);
    CHECK(server->state == HP_TCP_CLOSED);
    poll_until(client, HP_TCP_FAILED, 0);
    hp_tcp_read_counters(client, &counts);
    CHECK(client->error == -ECONNRESET && counts.bytes_sent == 3 && !counts.bytes_received);
    hp_tcp_close(client);
    hp_tcp_close(server);
    hp_counters_destroy(&published);
    return 0;
}
