/* FIX's session layer, against a venue that the test plays by hand, on a clock that it turns. */
#include "fix_texts.h"
#include "fixture.h"
#include "net.h"

#include "net/udp.h"
#include "venues/fix/fix.h"
#include "venues/fix/write.h"

#include <netinet/tcp.h>
#include <unistd.h>

static const struct order_protocol *const protocol = &fix42_protocol;
static struct hp_clock clock;
static struct session *session;
static int listener, server;
static uint64_t now_ns, kept_out;
static char events[64]; /* a letter for each */

static void poll_session(void)
{
    struct reply reply;
    hp_tcp_poll(session->tcp, now_ns);
    for (enum session_event event; (event = protocol->next(session, now_ns, &reply));)
        strncat(events, &" rlucx"[event], 1);
}

static void pass(uint64_t ms)
{
    for (; ms; ms -= 10) {
        now_ns += 10 * MS;
        poll_session();
    }
}

static void expect_events(const char *wanted)
{
    WAIT_UNTIL(strlen(events) >= strlen(wanted)) {
        poll_session();
    }
    assert_string_equal(events, wanted);
    events[0] = '\0';
}

static void say_raw(const char *body)
{
    struct span bytes = framed(body);
    assert_int_equal(send(server, bytes.data, bytes.size, MSG_NOSIGNAL), bytes.size);
    poll_session();
}

static void say(const char *type, int number, const char *fields)
{
    unsigned char time[32];
    *fix_put_time(time, hp_clock_wall_ns(&clock)) = 0;
    say_raw(text_of("35=%s|34=%d|49=VENUE|56=DESK|52=%s|%s", type, number, time, fields));
}

/* The next message has that type and number, and these fields in a row. */
static void expect(char type, uint64_t number, const char *fields)
{
    char text[FIX_ROOM_BYTES] = "";
    struct fix_message message;
    size_t size = 0;
    WAIT_UNTIL(fix_parse((struct span){(unsigned char *)text, size}, &message) == FIX_WHOLE) {
        poll_session();
        while (fix_parse((struct span){(unsigned char *)text, size}, &message) != FIX_WHOLE &&
               recv(server, text + size, 1, MSG_DONTWAIT) > 0)
            size++;
    }
    swap_bytes(text, size, SOH, '|');
    assert_contains(text, text_of("|35=%c|49=DESK|56=VENUE|34=%lu|", type, number));
    assert_contains(text, fields);
    assert_true(type == 'D' || kept_out > number);
}

static void keep_numbers(void *unused)
{
    (void)unused;
    kept_out = session->numbers.next_out;
}

static void finish(void *unused)
{
    (void)unused;
    if (session) {
        hp_tcp_close(session->tcp);
        close(server);
        close(listener);
    }
    session = NULL;
}

static void await_connection(void)
{
    WAIT_UNTIL((server = accept(listener, NULL, NULL)) >= 0) {
        pass(10);
    }
    assert_int_equal(setsockopt(server, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)), 0);
}

static void connect_with(struct message_numbers numbers, bool is_new_day,
                         const struct venue_settings *settings)
{
    static const struct venue_settings none;
    struct sockaddr_in address = to_sockaddr((struct hp_endpoint){0x7F000001, 0});
    socklen_t size = sizeof address;
    finish(NULL);
    listener = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0);
    assert_true(!bind(listener, (struct sockaddr *)&address, size) && !listen(listener, 4) &&
                !getsockname(listener, (struct sockaddr *)&address, &size));
    clock = (struct hp_clock){.source = HP_CLOCK_SYSTEM,
                              .line.scale = UINT64_C(1) << HP_PRIV_CLOCK_SHIFT,
                              .wall_offset_ns = UINT64_C(1798610400000000000)};
    const struct session_options options = {"session",  "DESK", from_sockaddr(&address),     NULL,
                                            make_log(), &clock, settings ? settings : &none, false};
    setenv("FIX_PASSWORD", "secret", true);
    assert_ok(protocol->open(&session, test_arena(protocol->footprint()), &options, &err));
    at_test_end(finish, NULL);
    events[0] = '\0';
    session->numbers = numbers;
    session->is_new_day = is_new_day;
    session->was_in_step = numbers.next_in;
    session->keep_numbers = keep_numbers;
    protocol->start(session);
    await_connection();
}

/* Both sides have then sent two messages. */
static void start(void)
{
    connect_with((struct message_numbers){0}, true, NULL);
    expect('A', 1, "|98=0|108=30|95=6|96=secret|");
    say("A", 1, "98=0|108=30|");
    expect('1', 2, "|112=2|");
    say("0", 2, "112=2|");
    expect_events("lu");
}

#define NEWS "B"

TEST(it_beats_tests_and_gives_up_at_their_times)
{
    start();
    say("1", 3, "112=are you there|");
    expect('0', 3, "|112=are you there|");
    pass(30100);
    expect('0', 4, "");
    pass(6000);
    expect('1', 5, "|112=");
    pass(35800);
    expect_events("");
    pass(200);
    expect_events("c");
}

TEST(a_gap_is_asked_for_once_and_each_message_counts_once)
{
    start();
    say(NEWS, 5, "");
    say(NEWS, 6, "");
    expect('2', 3, "|7=3|16=0|");
    say("4", 3, "43=Y|123=Y|36=5|");
    say(NEWS, 5, "43=Y|");
    say(NEWS, 5, "43=Y|");
    say(NEWS, 6, "43=Y|");
    expect_events("rr");
    say("4", 1, "36=20|");
    say("4", 1, "36=19|");
    expect('3', 4, "|45=1|373=5|");

    /* A garbled message is not counted, and a test shows the gap that it leaves. */
    struct span garbled = framed("35=B|34=20|49=VENUE|56=DESK|");
    ((unsigned char *)garbled.data)[garbled.size - 2] ^= 1;
    assert_int_equal(send(server, garbled.data, garbled.size, 0), garbled.size);
    pass(100);
    expect('1', 5, "");
    say("0", 21, "");
    expect('2', 6, "|7=20|");
    expect_events("");
}

TEST(no_order_is_sent_again_and_the_engine_hears_that_one_was_skipped)
{
    start();
    assert_true(protocol->send(session, &(struct order){1, .symbol = "A       ", .shares = 1},
                               (struct span){0}));
    expect('D', 3, "");
    session->awaits_answers = true;
    pass(1100);
    expect('1', 4, "");
    say("2", 4, "7=3|16=0|"); /* it is acted on though it is beyond a gap */
    expect('4', 3, "|123=Y|36=5|");
    expect('2', 5, "|7=3|");
    expect_events("l");
    say("4", 3, "43=Y|123=Y|36=5|");
    say("0", 5, "112=4|");
    pass(2100);
    expect('1', 6, "|112=6|");
    expect_events("");
    say("0", 6, "112=6|");
    expect_events("u");
}

TEST(a_wrong_header_or_a_logout_is_a_cut_and_the_numbers_go_on)
{
    for (int way = 0; way < 5; way++) {
        uint64_t number = 3;
        start();
        if (way == 0)
            say_raw("35=B|34=3|49=OTHER|56=DESK|52=20270101-00:00:00|");
        else if (way == 1)
            say_raw("35=B|34=3|49=VENUE|56=DESK|52=20200101-00:00:00|");
        else
            say(way == 4 ? "5" : NEWS, way == 3 ? 2 : 3,
                way == 2 ? "43=Y|122=20990101-00:00:00|" : "");
        if (way < 3)
            expect('3', number++, way ? "|373=10|" : "|373=9|");
        expect('5', number++, "");
        expect_events("c");
        close(server);
        await_connection();
        expect('A', number, "");
    }
}

TEST(an_answer_that_the_venue_skips_puts_the_positions_in_doubt)
{
    for (int awaits_answers = 0; awaits_answers < 2; awaits_answers++) {
        connect_with((struct message_numbers){40, 50}, false, NULL);
        session->awaits_answers = awaits_answers;
        expect('A', 40, "");
        say("A", 51, "");
        expect('2', 41, "|7=50|");
        say("4", 50, "43=Y|123=Y|36=52|");
        pass(2100 * (uint64_t)awaits_answers);
        expect('1', 42, "");
        say("0", 52, "112=42|");
        expect_events("lu");
        assert_int_equal(session->may_lack_replies, awaits_answers);
    }
}

TEST(a_reset_that_the_logon_hides_is_found_and_its_reports_are_asked_for)
{
    connect_with((struct message_numbers){40, 5}, false, NULL);
    expect('A', 40, "");
    say("A", 9, "");
    expect('2', 41, "|7=5|");
    say("2", 10, "7=1|16=0|");
    expect('4', 1, "|36=42|");
    expect('2', 42, "|7=1|");
    assert_true(session->may_lack_replies);
}

TEST(a_reset_of_the_venues_numbers_is_harmless_only_between_two_days)
{
    static const struct venue_settings resets = {1, {{"", "reset_daily", "1", 0}}};
    for (int way = 0; way < 3; way++) {
        connect_with((struct message_numbers){40, 50}, way == 1, NULL);
        expect('A', 40, "");
        say("A", way ? 3 : 1, "");
        expect_events("l");
        assert_true(session->has_begun_anew == (way < 2) &&
                    session->may_lack_replies == (way == 2));
    }
    start();
    close(server);
    expect_events("c");
    await_connection();
    expect('A', 3, "");
    say("A", 1, "");
    expect_events("l");
    assert_true(session->may_lack_replies && !session->has_begun_anew);

    for (int is_new_day = 0; is_new_day < 2; is_new_day++) {
        connect_with((struct message_numbers){40, 50}, is_new_day, &resets);
        expect('A', is_new_day ? 1 : 40, is_new_day ? "|141=Y|" : "|108=30|95=");
    }
    say("5", 1, "58=Bad password|");
    expect_events("x");
    assert_string_equal(session->failure, "the venue refused the Logon: Bad password");
}
