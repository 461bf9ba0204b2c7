/* The Soup client, against a server that the test plays by hand, on a clock that it turns. */
#include "fixture.h"
#include "net.h"

#include "net/udp.h"
#include "venues/nasdaq/soup_client.h"

#include <netinet/tcp.h>
#include <unistd.h>

static struct session session;
static int listener, server;
static uint64_t now_ns;
static char replies[64];
static int events[SESSION_ENDED + 1];

static void poll_session(void)
{
    struct span reply;
    session_poll(&session, now_ns);
    for (enum session_event event; (event = session_next(&session, now_ns, &reply));) {
        events[event]++;
        if (event == SESSION_MESSAGE)
            strncat(replies, (const char *)reply.data, reply.size);
    }
}

static void pass(uint64_t ms)
{
    for (; ms; ms -= 10) {
        now_ns += 10 * MS;
        poll_session();
    }
}

static void expect_bytes(const void *wanted, size_t size)
{
    char got[128];
    size_t used = 0;
    WAIT_UNTIL(used == size) {
        poll_session();
        ssize_t more = recv(server, got + used, size - used, MSG_DONTWAIT);
        used += more > 0 ? (size_t)more : 0;
    }
    assert_memory_equal(got, wanted, size);
}

/* A byte at a time, so that every packet is split everywhere. */
static void say(char type, const char *payload)
{
    unsigned char packet[64];
    size_t size = strlen(payload);
    memcpy(soup_begin(packet, type, size), payload, size + 1);
    for (size_t i = 0; i < SOUP_HEADER_BYTES + size; i++) {
        assert_int_equal(send(server, packet + i, 1, MSG_NOSIGNAL), 1);
        poll_session();
    }
}

static void expect_login(const char *name, int sequence)
{
    now_ns += 200 * MS;
    WAIT_UNTIL((server = accept(listener, NULL, NULL)) >= 0) {
        poll_session();
    }
    assert_int_equal(setsockopt(server, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)), 0);
    expect_bytes("\0\x2FL", 3);
    expect_bytes(text_of("DESK  secret    %10s%20d", name, sequence), LOGIN_BYTES);
}

static void accept_login(int sequence)
{
    say('A', text_of("      DAY1%20d", sequence));
    WAIT_UNTIL(session.state != SESSION_LOGGING_IN) {
        poll_session();
    }
}

static void finish(void *unused)
{
    (void)unused;
    hp_port_close(&session.port);
    close(server);
    close(listener);
}

static void start(void)
{
    struct sockaddr_in address = to_sockaddr((struct hp_endpoint){0x7F000001, 0});
    socklen_t size = sizeof address;
    listener = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0);
    assert_true(!bind(listener, (struct sockaddr *)&address, size) && !listen(listener, 4) &&
                !getsockname(listener, (struct sockaddr *)&address, &size));
    const struct session_options options = {"session", "DESK", "secret", from_sockaddr(&address),
                                            NULL};
    assert_ok(session_open(&session, test_arena(session_footprint()), &options, make_log(), &err));
    at_test_end(finish, NULL);
    replies[0] = '\0';
    memset(events, 0, sizeof events);
    session_start(&session);
    expect_login("", 1);
    assert_null(hp_port_reserve(&session.port));
}

static void cut(void)
{
    close(server);
    WAIT_UNTIL(session.state == SESSION_DOWN) {
        poll_session();
    }
}

TEST(after_a_cut_it_resumes_with_no_reply_lost_or_repeated)
{
    start();
    accept_login(1);
    say('S', "one");
    say('H', "");
    say('+', "debug");
    say('S', "two");
    assert_int_equal(send(server, "\0\6Sthr", 6, 0), 6);
    cut();
    assert_int_equal(session.cuts, 1);

    expect_login("DAY1", 3);
    accept_login(2);
    say('S', "two");
    say('S', "three");
    WAIT_UNTIL(!strcmp(replies, "onetwothree")) {
        poll_session();
    }
    cut();
    expect_login("DAY1", 4);
    accept_login(5);
    assert_contains(session.failure, "no longer has");
}

TEST(it_beats_after_a_quiet_second_and_gives_up_after_fifteen)
{
    start();
    accept_login(1);
    pass(1000);
    expect_bytes("\0\1R", 3);
    for (int i = 0; i < 2; i++) {
        pass(900);
        assert_int_equal(hp_port_send(&session.port, 0, "\0\1U", 3), HP_SEND_SENT);
    }
    expect_bytes("\0\1U\0\1U", 6);
    assert_true(events[SESSION_QUIET] && !events[SESSION_HEARTBEAT]);

    /* A pause of our own does not count. */
    now_ns += 60000 * MS;
    pass(15000);
    assert_int_equal(session.cuts, 0);
    pass(20);
    assert_int_equal(session.port.last_error, -ETIMEDOUT);
    assert_int_equal(session.cuts, 1);
}

TEST(partial_writes_keep_every_byte_in_order_and_end_in_full)
{
    uint32_t words[13] = {0};
    start();
    accept_login(1);
    while (hp_port_send(&session.port, 0, words, sizeof words) != HP_SEND_FULL)
        words[12] = ++words[0];
    assert_true(session.port.sends[HP_SEND_QUEUED] > 500);
    for (uint32_t count = words[0], i = 0; i < count; i++) {
        words[0] = words[12] = i;
        expect_bytes(words, sizeof words);
    }
    WAIT_UNTIL(!session.port.queued) {
        pass(10);
    }
}

TEST(bytes_that_wait_in_the_kernel_count_as_queued)
{
    const uint32_t words[13] = {0};
    start();
    accept_login(1);
    assert_int_equal(setsockopt(server, SOL_SOCKET, SO_RCVBUF, &(int){2048}, sizeof(int)), 0);
    while (!session.port.queued) {
        assert_true(hp_port_send(&session.port, 0, words, sizeof words) <= HP_SEND_QUEUED);
        hp_port_idle(&session.port);
    }
    assert_int_equal(session.port.sends[HP_SEND_QUEUED], 0);
}

TEST(a_server_that_cannot_replay_from_the_start_is_refused)
{
    start();
    accept_login(2);
    assert_contains(session.failure, "no longer has");
}

TEST(a_rejected_login_is_final)
{
    start();
    say('J', "A");
    WAIT_UNTIL(session.state == SESSION_OVER) {
        poll_session();
    }
    assert_contains(session.failure, "password");
    now_ns += 1000 * MS;
    poll_session();
    assert_true(accept(listener, NULL, NULL) < 0 && events[SESSION_ENDED] == 1);
}
