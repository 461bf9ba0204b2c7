#include "venues/fix/link.h"
#include "common/units.h"

#include <inttypes.h>

#define CHECK_NS (5 * NS_PER_MS)
#define PAUSE_NS (250 * NS_PER_MS)
#define LOGON_NS (10 * NS_PER_S)
#define ASK_AGAIN_NS (2 * NS_PER_S)
#define MAX_SKEW_S 120
#define MAX_TEST_ID_BYTES 256
#define MAX_NUMBER UINT32_MAX

/* The values of SessionRejectReason. */
enum {
    WRONG_VALUE = 5,
    WRONG_NAMES = 9,
    WRONG_TIME = 10,
};

void fix_link_reset(struct fix_link *link, uint64_t now_ns)
{
    memset(&link->is_logged_on, 0,
           offsetof(struct fix_link, message.present) - offsetof(struct fix_link, is_logged_on));
    link->heard_ns = link->sent_ns = link->check_ns = now_ns;
}

static unsigned char *begin_numbered(struct fix_link *link, char type, uint64_t number)
{
    link->room = hp_tcp_reserve(link->session->tcp, FIX_ROOM_BYTES);
    return link->room
               ? fix_begin(&link->writer, link->room, type, number, hp_clock_wall_ns(link->clock))
               : NULL;
}

unsigned char *fix_link_begin(struct fix_link *link, char type)
{
    return begin_numbered(link, type, link->session->numbers.next_out);
}

bool fix_link_commit(struct fix_link *link, size_t size)
{
    link->has_sent = true;
    return hp_tcp_commit(link->session->tcp, size) <= HP_SEND_QUEUED;
}

bool fix_link_send(struct fix_link *link, unsigned char *end)
{
    link->session->numbers.next_out++;
    fix_link_keep_numbers(link);
    return fix_link_commit(link, fix_finish(link->room, end));
}

bool fix_link_send_test(struct fix_link *link, char type, struct span id)
{
    unsigned char *at = fix_link_begin(link, type);
    if (at && id.size)
        at = fix_put_bytes(FIX_PUT(at, "112="), id.data, least(id.size, MAX_TEST_ID_BYTES));
    return at && fix_link_send(link, at);
}

bool fix_link_fill_gap(struct fix_link *link, uint64_t first, uint64_t end)
{
    unsigned char *at = begin_numbered(link, '4', first);
    if (!at)
        return false;
    at = fix_put_now(FIX_PUT(at, "43=Y\001122="), &link->writer);
    at = fix_put_number(FIX_PUT(at, "123=Y\00136="), end);
    return fix_link_commit(link, fix_finish(link->room, at));
}

void fix_link_log_out(struct fix_link *link, const char *text)
{
    unsigned char *at = link->has_logged_out ? NULL : fix_link_begin(link, '5');
    link->has_logged_out = true;
    if (at)
        fix_link_send(link, text ? fix_put_bytes(FIX_PUT(at, "58="), text, strlen(text)) : at);
}

static void send_reject(struct fix_link *link, unsigned reason)
{
    unsigned char *at = fix_link_begin(link, '3');
    if (!at)
        return;
    at = fix_put_number(FIX_PUT(at, "45="), fix_number(&link->message, FIX_NUMBER));
    fix_link_send(link, fix_put_number(FIX_PUT(at, "373="), reason));
}

static enum fix_event break_off(struct fix_link *link, const char *problem)
{
    link->problem = problem;
    fix_link_log_out(link, problem);
    return FIX_BROKEN;
}

static bool has_right_times(const struct fix_link *link)
{
    const struct fix_message *message = &link->message;
    uint64_t now_s = hp_clock_wall_ns(link->clock) / NS_PER_S, sent_s, first_sent_s;
    return fix_read_time(fix_text(message, FIX_SENDING_TIME), &sent_s) &&
           sent_s + MAX_SKEW_S >= now_s && sent_s <= now_s + MAX_SKEW_S &&
           (!fix_read_time(fix_text(message, FIX_FIRST_SENDING_TIME), &first_sent_s) ||
            first_sent_s <= sent_s);
}

/* Returns what is wrong with it, or NULL. */
static const char *check_header(struct fix_link *link)
{
    const struct fix_message *message = &link->message;
    uint64_t number = fix_number(message, FIX_NUMBER);
    if (!fix_equals(fix_text(message, FIX_VERSION), link->writer.is_44 ? "FIX.4.4" : "FIX.4.2"))
        return "a message is of another version of FIX";
    if (!fix_has(message, FIX_NUMBER) || number > MAX_NUMBER)
        return "a message has no sequence number";
    bool has_right_names = fix_equals(fix_text(message, FIX_SENDER), link->target) &&
                           fix_equals(fix_text(message, FIX_TARGET), link->sender);
    if (HP_LIKELY(has_right_names && has_right_times(link)))
        return NULL;
    send_reject(link, has_right_names ? WRONG_TIME : WRONG_NAMES);
    return has_right_names ? "a message's SendingTime is wrong, or our clock is"
                           : "a message has the wrong SenderCompID or TargetCompID";
}

/* It only ever moves the numbers on. */
static enum fix_event on_sequence_reset(struct fix_link *link)
{
    uint64_t *next_in = &link->session->numbers.next_in;
    uint64_t new_number = fix_number(&link->message, FIX_NEW_NUMBER);
    if (new_number < *next_in || new_number > MAX_NUMBER)
        send_reject(link, WRONG_VALUE);
    else
        *next_in = new_number;
    link->has_skipped |= fix_number(&link->message, FIX_NUMBER) != link->logon_number;
    return FIX_NO_EVENT;
}

static enum fix_event act_on(struct fix_link *link, unsigned char type)
{
    switch (type) {
    case 'A':
        if (link->is_logged_on)
            return FIX_NO_EVENT;
        link->is_logged_on = true;
        return FIX_LOGON;
    case '0':
        return FIX_HEARTBEAT;
    case '1':
        fix_link_send_test(link, '0', fix_text(&link->message, FIX_TEST_ID));
        return FIX_NO_EVENT;
    case '2':
        return FIX_RESEND;
    case '4':
        return on_sequence_reset(link);
    case '5':
        fix_link_log_out(link, NULL);
        return FIX_LOGOUT;
    default:
        return FIX_APPLICATION;
    }
}

static void note_restart(struct fix_link *link, uint64_t number)
{
    uint64_t *next_in = &link->session->numbers.next_in;
    link->logon_number = number;
    link->restarted_from = link->allows_restart && number && number < *next_in ? *next_in : 0;
    *next_in = link->restarted_from ? 1 : *next_in;
}

/* A message beyond a gap is dropped, since the request for the gap brings it again. A Logon, a
 * Logout and a request to resend cannot wait for that.
 */
static enum fix_event on_message(struct fix_link *link)
{
    const struct fix_message *message = &link->message;
    uint64_t *next_in = &link->session->numbers.next_in;
    uint64_t number = fix_number(message, FIX_NUMBER);
    unsigned char type = fix_char(message, FIX_TYPE);
    if (!link->is_logged_on && type == '5')
        return FIX_LOGOUT;
    const char *problem = check_header(link);
    if (HP_UNLIKELY(problem || (!link->is_logged_on && type != 'A')))
        return break_off(link, problem ? problem : "the first message is no Logon");
    if (HP_UNLIKELY(!link->is_logged_on))
        note_restart(link, number);
    if (HP_UNLIKELY(type == '4') && fix_char(message, FIX_GAP_FILL) != 'Y')
        return on_sequence_reset(link);

    if (HP_LIKELY(number == *next_in)) {
        ++*next_in;
        return act_on(link, type);
    }
    if (number < *next_in)
        return fix_char(message, FIX_POSSIBLE_DUPLICATE) == 'Y' && link->is_logged_on
                   ? FIX_NO_EVENT
                   : break_off(link, "a message's sequence number is too low");
    if (!fix_link_has_gap(link))
        link->asked_from = link->ask_ns = 0;
    link->gap_end = number >= link->gap_end ? number + 1 : link->gap_end;
    return type == 'A' || type == '5' || type == '2' ? act_on(link, type) : FIX_NO_EVENT;
}

/* Once for each gap, and again only if nothing of it has come for a while. */
static void ask_for_gap(struct fix_link *link, uint64_t now_ns)
{
    uint64_t next_in = link->session->numbers.next_in;
    if (link->asked_from && link->asked_from != next_in) {
        link->asked_from = next_in;
        link->ask_ns = now_ns + ASK_AGAIN_NS;
    }
    unsigned char *at = now_ns >= link->ask_ns ? fix_link_begin(link, '2') : NULL;
    if (!at)
        return;
    if (link->session->log)
        HP_LOG_WARN(link->session->log,
                    "FIX messages from %" PRIu64 " on are missing; asking for them", next_in);
    fix_link_send(link, FIX_PUT(fix_put_number(FIX_PUT(at, "7="), next_in), "16=0"));
    link->asked_from = next_in;
    link->ask_ns = now_ns + ASK_AGAIN_NS;
}

/* A pause of our own is no silence of the other end's. After a garbled message, the answer to a
 * TestRequest shows the gap at once.
 */
static enum fix_event keep_alive(struct fix_link *link, uint64_t now_ns)
{
    if (now_ns > link->check_ns + PAUSE_NS)
        link->heard_ns = now_ns;
    link->check_ns = now_ns + CHECK_NS;
    uint64_t silence_ns = now_ns - link->heard_ns;
    if (silence_ns > (link->is_logged_on ? link->heartbeat_ns / 5 * 12 : LOGON_NS)) {
        link->problem =
            link->is_logged_on ? "the other end has fallen silent" : "the Logon got no answer";
        return FIX_BROKEN;
    }
    if (!link->is_logged_on || link->has_logged_out)
        return FIX_NO_EVENT;
    if (link->has_garbled || (silence_ns > link->heartbeat_ns / 5 * 6 && !link->has_tested)) {
        link->has_tested =
            fix_link_send_test(link, '1', (struct span){(const unsigned char *)"TEST", 4});
        link->has_garbled = false;
    }
    if (!link->has_sent && now_ns - link->sent_ns >= link->heartbeat_ns)
        fix_link_send_test(link, '0', (struct span){0});
    link->sent_ns = link->has_sent ? now_ns : link->sent_ns;
    link->has_sent = false;
    return FIX_NO_EVENT;
}

static enum fix_framing take_message(struct fix_link *link)
{
    struct hp_tcp *tcp = link->session->tcp;
    struct span bytes;
    if (link->message.size)
        hp_tcp_release(tcp, link->message.size);
    bytes.data = hp_tcp_peek(tcp, &bytes.size);
    link->message.size = 0;
    return bytes.size ? fix_parse(bytes, &link->message) : FIX_INCOMPLETE;
}

enum fix_event fix_link_next(struct fix_link *link, uint64_t now_ns)
{
    for (;;) {
        if (HP_UNLIKELY(fix_link_has_gap(link)) && link->is_logged_on && !link->has_logged_out)
            ask_for_gap(link, now_ns);
        enum fix_framing framing = take_message(link);
        if (HP_LIKELY(framing == FIX_INCOMPLETE))
            return HP_LIKELY(now_ns < link->check_ns) ? FIX_NO_EVENT : keep_alive(link, now_ns);
        if (HP_UNLIKELY(framing == FIX_GARBLED)) {
            link->has_garbled = true;
            continue;
        }
        link->heard_ns = now_ns;
        link->has_tested = false;
        enum fix_event event = on_message(link);
        if (event)
            return event;
    }
}
