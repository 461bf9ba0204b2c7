/* An order session in FIX. It never sends a request twice: whatever the venue asks for again is
 * gap-filled, and the engine then cancels as it does after a cut.
 */
#include "common/units.h"
#include "venues/fix/fix.h"
#include "venues/fix/link.h"
#include "venues/fix/replies.h"

#include <errno.h>
#include <inttypes.h>
#include <zlib.h>

#define RECONNECT_NS (100 * NS_PER_MS)
#define RETRY_LOGON_NS (500 * NS_PER_MS)
#define FAILURES_PER_LOG_LINE 20
#define QUEUE_CHECK_NS (5 * NS_PER_MS)

/* A broker may still be passing on a request when it answers our test. So while one is unanswered,
 * the test waits this long after the logon.
 */
#define LATE_ANSWER_NS (2 * NS_PER_S)

/* Only a later message shows that one was lost. A test follows the last request after this long. */
#define TEST_AFTER_NS NS_PER_S

#define MAX_SHARES 999999
#define MAX_PRICE 4000000000u
#define MAX_SECONDS (MARKET_HOURS - 1)

static const struct hp_tcp_opts tcp_opts = {.send_bytes = 65536, .receive_bytes = FIX_MAX_BYTES};

struct fix_session {
    struct session session;
    enum {
        OVER, /* or not started */
        DOWN,
        CONNECTING,
        LOGGING_ON,
        CATCHING_UP, /* until the venue has answered a test, with no gap on either side */
        UP,
    } state;
    bool has_requested, has_cancelled; /* since the last test for a loss */
    bool is_backed_up, is_stopping;
    bool has_caught_up; /* on this connection */
    uint64_t retry_ns, logon_ns, test_ns, queue_ns;
    uint64_t test_number;   /* of our message with the test that ends the catching up, or 0 */
    uint64_t last_request;  /* the number of its message */
    uint64_t last_order;    /* likewise for an order or a replacement, perhaps of an earlier run */
    uint64_t failed_logons; /* in a row */
    uint64_t said_reason, said_ns;
    struct fix_link link;
    struct fix_config config;
    struct fix_reader reader;
    char failure[200];
};

static struct fix_session *fix_of(struct session *session)
{
    return (struct fix_session *)session;
}

static size_t footprint(void)
{
    return sizeof(struct fix_session) + HP_CACHE_LINE_BYTES + hp_tcp_footprint(&tcp_opts);
}

/* FIX gives a session no name but its version and its two ends. */
static uint32_t hash_names(const struct fix_config *config, bool is_44)
{
    uLong hash = crc32(is_44, (const Bytef *)config->sender, (uInt)strlen(config->sender) + 1);
    return (uint32_t)crc32(hash, (const Bytef *)config->target, (uInt)strlen(config->target));
}

static int open_version(bool is_44, struct session **session, struct hp_arena *arena,
                        const struct session_options *options, struct hp_error *err)
{
    struct fix_session *fix = hp_arena_alloc(arena, sizeof *fix, HP_CACHE_LINE_BYTES);
    if (!fix)
        return hp_error_set(err, -ENOSPC, HP_CAUSE_NO_SPACE, NULL, "no room for the %s",
                            options->name);
    memset(fix, 0, sizeof *fix);
    const struct fix_config *config = &fix->config;
    int rc = fix_config_read(&fix->config, is_44, options->user, options->settings, err);
    if (rc)
        return rc;
    if (config->resets_daily && options->lacks_journal)
        return hp_error_set(
            err, -EINVAL, HP_CAUSE_ARGUMENT, NULL,
            "reset_daily needs a journal, or each start would erase the day's reports");
    fix->link = (struct fix_link){&fix->session,
                                  options->clock,
                                  config->sender,
                                  config->target,
                                  .heartbeat_ns = config->heartbeat_s * NS_PER_S,
                                  .allows_restart = true};
    if (!fix_writer_init(&fix->link.writer, is_44, config->sender, config->target, &config->header))
        return hp_error_set(err, -EINVAL, HP_CAUSE_ARGUMENT, NULL,
                            "the names and [venue.header] make a header of more than 256 bytes");
    fix->session.log = options->log;
    fix->session.name_hash = hash_names(config, is_44);
    struct hp_tcp_opts opts = tcp_opts;
    opts.port = options->port;
    rc = hp_tcp_open(&fix->session.tcp, arena, options->server, &opts, err);
    *session = rc ? NULL : &fix->session;
    return rc;
}

static int open_42(struct session **session, struct hp_arena *arena,
                   const struct session_options *options, struct hp_error *err)
{
    return open_version(false, session, arena, options, err);
}

static int open_44(struct session **session, struct hp_arena *arena,
                   const struct session_options *options, struct hp_error *err)
{
    return open_version(true, session, arena, options, err);
}

static void start(struct session *session)
{
    struct fix_session *fix = fix_of(session);
    struct message_numbers *numbers = &session->numbers;
    numbers->next_in += !numbers->next_in;
    numbers->next_out += !numbers->next_out;
    if (numbers->next_out < fix->config.first_number)
        numbers->next_out = fix->config.first_number;

    fix->state = DOWN;
}

/* Without a reset we go on from our own number. If the venue has started again meanwhile, that
 * costs a gap fill, and its Logon tells us so.
 */
static void log_on(struct fix_session *fix, uint64_t now_ns)
{
    struct session *session = &fix->session;
    bool resets = !session->logins && session->is_new_day && fix->config.resets_daily;
    fix_link_reset(&fix->link, now_ns);
    if (resets)
        session->numbers = (struct message_numbers){1, 1};
    session->was_in_step &= !resets;
    fix->has_caught_up = false;
    fix->state = LOGGING_ON;
    unsigned char *at = fix_link_begin(&fix->link, 'A');
    if (!at)
        return;
    at = fix_put_number(FIX_PUT(at, "98=0\001108="), fix->config.heartbeat_s);
    fix_link_send(&fix->link, fix_put_part(resets ? FIX_PUT(at, "141=Y") : at, &fix->config.logon));
}

/* What was sent last, such as a Logout, should still leave, so the connection is only shut down. */
static enum session_event hang_up(struct fix_session *fix, uint64_t now_ns, const char *why)
{
    struct session *session = &fix->session;
    bool was_up = fix->state >= CATCHING_UP;
    if (!fix->is_stopping && (was_up || fix->failed_logons++ % FAILURES_PER_LOG_LINE == 0))
        HP_LOG_ERROR(session->log, "the order session is down: %s; trying again", why);
    hp_tcp_shutdown(session->tcp);
    session->cuts += was_up && !fix->is_stopping;
    fix->retry_ns = now_ns + (fix->state == LOGGING_ON ? RETRY_LOGON_NS : RECONNECT_NS);
    fix->state = fix->is_stopping ? OVER : DOWN;
    fix->is_backed_up = false;
    return was_up && !fix->is_stopping ? SESSION_CUT : SESSION_NO_EVENT;
}

/* A Logon that fails is final, unless orders may be live and another try could succeed. */
static enum session_event on_trouble(struct fix_session *fix, uint64_t now_ns, const char *why)
{
    struct session *session = &fix->session;
    if (fix->state != LOGGING_ON || session->must_log_in)
        return hang_up(fix, now_ns, why);
    HP_LOG_ERROR(session->log, "the order session is over: %s", why);
    hp_tcp_shutdown(session->tcp);
    session->failure = why;
    fix->state = OVER;
    return SESSION_ENDED;
}

static const char *describe_logout(struct fix_session *fix)
{
    struct span text = fix_text(&fix->link.message, FIX_TEXT);
    char *at = stpcpy(fix->failure, fix->state == LOGGING_ON ? "the venue refused the Logon"
                                                             : "the venue has logged out");
    at = text.size ? stpcpy(at, ": ") : at;
    for (size_t i = 0; i < text.size && at < fix->failure + sizeof fix->failure - 1; i++)
        *at++ = (char)(text.data[i] >= ' ' && text.data[i] <= '~' ? text.data[i] : '?');
    *at = '\0';
    return fix->failure;
}

static enum session_event begin_catching_up(struct fix_session *fix, uint64_t now_ns)
{
    fix->state = CATCHING_UP;
    fix->logon_ns = now_ns;
    fix->test_number = fix->test_ns = 0;
    return SESSION_LOGGED_IN;
}

/* A reset loses whatever the venue had not yet sent us, unless it came between two days. */
static void note_reset(struct fix_session *fix)
{
    struct session *session = &fix->session;
    uint64_t number = fix_number(&fix->link.message, FIX_NUMBER);
    session->was_in_step = false;
    session->has_begun_anew = !session->logins && (number == 1 || session->is_new_day);
    session->may_lack_replies = !session->has_begun_anew;
    if (session->has_begun_anew)
        fix_forget(&fix->reader);
    else
        HP_LOG_ERROR(session->log,
                     "the venue has reset its numbers: its Logon has %" PRIu64 ", not %" PRIu64,
                     number, fix->link.restarted_from);
}

static enum session_event on_logon(struct fix_session *fix, uint64_t now_ns)
{
    struct session *session = &fix->session;
    if (fix->link.restarted_from)
        note_reset(fix);
    session->must_log_in = true;
    session->logins++;
    fix->failed_logons = 0;
    fix_link_keep_numbers(&fix->link);
    HP_LOG_INFO(session->log, "logged in to the order session at message %" PRIu64,
                fix_number(&fix->link.message, FIX_NUMBER));
    return begin_catching_up(fix, now_ns);
}

/* The venue may have sent so much since a reset that its Logon's number did not show it. */
static enum session_event on_hidden_reset(struct fix_session *fix, uint64_t now_ns)
{
    struct session *session = &fix->session;
    HP_LOG_ERROR(session->log, "the venue has reset its numbers: it asks for all our messages");
    session->was_in_step = false;
    session->may_lack_replies = true;
    if (!fix_link_has_gap(&fix->link))
        fix->link.gap_end = session->numbers.next_in;
    session->numbers.next_in = 1;
    fix->link.asked_from = fix->link.ask_ns = 0;
    return begin_catching_up(fix, now_ns);
}

/* The gap fill also covers whatever the venue is holding beyond the gap. */
static enum session_event on_resend(struct fix_session *fix, uint64_t now_ns)
{
    uint64_t next_out = fix->session.numbers.next_out;
    uint64_t first = fix_number(&fix->link.message, FIX_BEGIN_NUMBER);
    if (!first || first >= next_out)
        return SESSION_NO_EVENT;
    fix->session.has_skipped_order |= first <= fix->last_order;
    fix_link_keep_numbers(&fix->link);
    if (!fix_link_fill_gap(&fix->link, first, next_out))
        return hang_up(fix, now_ns, "there is no room to answer a ResendRequest");
    fix->test_number = fix->test_ns = 0;
    if (first == 1 && fix->session.was_in_step && !fix->has_caught_up)
        return on_hidden_reset(fix, now_ns);
    if (fix->last_request < first)
        return SESSION_NO_EVENT;
    HP_LOG_WARN(fix->session.log,
                "the venue lacks our messages from %" PRIu64 "; no order is sent again", first);
    return begin_catching_up(fix, now_ns);
}

static enum session_event on_heartbeat(struct fix_session *fix)
{
    if (fix->state != CATCHING_UP || !fix->test_number || fix_link_has_gap(&fix->link) ||
        fix_number(&fix->link.message, FIX_TEST_ID) != fix->test_number)
        return SESSION_NO_EVENT;
    if (fix->session.awaits_answers && fix->link.has_skipped && !fix->session.has_skipped_order) {
        HP_LOG_ERROR(fix->session.log, "the venue has had a request, and has skipped its answer");
        fix->session.may_lack_replies = true;
    }
    fix->state = UP;
    fix->test_ns = 0;
    fix->session.has_skipped_order = fix->link.has_skipped = false;
    fix->session.was_in_step = fix->has_caught_up = true;
    fix_link_keep_numbers(&fix->link);
    return SESSION_CAUGHT_UP;
}

/* Cancels are tried again and again, so one reason is logged only once a second. */
static void say_refusal(struct fix_session *fix, const struct reply *reply, uint64_t now_ns)
{
    char text[MAX_REASON_BYTES];
    if (reply->reason == fix->said_reason && now_ns < fix->said_ns + NS_PER_S)
        return;
    fix->said_reason = reply->reason;
    fix->said_ns = now_ns;
    fix_explain(&fix->reader, reply->reason, text);
    HP_LOG_WARN(fix->session.log, "the venue refused %s: %s",
                reply->kind == REPLY_NOTICE ? "a message" : "a cancel", text);
}

static enum session_event on_application(struct fix_session *fix, uint64_t now_ns,
                                         struct reply *reply)
{
    const struct fix_message *message = &fix->link.message;
    unsigned char type = fix_char(message, FIX_TYPE);
    fix_read_reply(&fix->reader, message, reply);
    reply->session = fix->session.name_hash;
    reply->number = fix->session.numbers.next_in - 1;
    if (HP_UNLIKELY(reply->kind == REPLY_UNKNOWN_ORDER))
        reply->follows_gap = fix->link.has_skipped;
    if (HP_UNLIKELY(refuses_a_cancel(reply->kind) ||
                    (reply->kind == REPLY_NOTICE && (type == '3' || type == 'j'))))
        say_refusal(fix, reply, now_ns);
    return SESSION_REPLY;
}

/* A test's id is the number of its own message. */
static void send_test(struct fix_session *fix)
{
    unsigned char id[32];
    uint64_t number = fix->session.numbers.next_out;
    if (fix_link_send_test(&fix->link, '1',
                           (struct span){id, (size_t)(fix_put_number(id, number) - id)}))
        fix->test_number = number;
}

static void test_when_due(struct fix_session *fix, uint64_t now_ns)
{
    bool awaits_answers = fix->session.awaits_answers;
    if (fix->state == CATCHING_UP) {
        if (fix_link_has_gap(&fix->link) || now_ns < fix->test_ns ||
            (awaits_answers && now_ns < fix->logon_ns + LATE_ANSWER_NS))
            return;
        send_test(fix);
        fix->test_ns = now_ns + TEST_AFTER_NS;
    } else if (fix->has_requested) {
        fix->has_requested = false;
        fix->test_ns = now_ns + TEST_AFTER_NS;
    } else if (HP_UNLIKELY(fix->test_ns) && now_ns >= fix->test_ns) {
        if (awaits_answers || fix->has_cancelled)
            send_test(fix);
        fix->has_cancelled = false;
        fix->test_ns = 0;
    }
}

static void note_queued(struct fix_session *fix)
{
    struct hp_tcp_counters counters;
    hp_tcp_read_counters(fix->session.tcp, &counters);
    fix->is_backed_up = counters.queued_bytes;
}

static enum session_event when_idle(struct fix_session *fix, uint64_t now_ns)
{
    if (HP_UNLIKELY(fix->session.tcp->state != HP_TCP_OPEN))
        return hang_up(
            fix, now_ns,
            fix->state == LOGGING_ON
                ? "the venue closed the connection at our Logon, so check sender and target"
                : "the connection was lost");
    if (fix->state >= CATCHING_UP && !fix->is_stopping)
        test_when_due(fix, now_ns);
    if (fix->test_ns && now_ns >= fix->queue_ns) {
        note_queued(fix);
        fix->queue_ns = now_ns + QUEUE_CHECK_NS;
    }
    return SESSION_NO_EVENT;
}

static enum session_event on_event(struct fix_session *fix, enum fix_event event, uint64_t now_ns,
                                   struct reply *reply)
{
    switch (event) {
    case FIX_APPLICATION:
        return on_application(fix, now_ns, reply);
    case FIX_LOGON:
        return on_logon(fix, now_ns);
    case FIX_HEARTBEAT:
        return on_heartbeat(fix);
    case FIX_RESEND:
        return on_resend(fix, now_ns);
    case FIX_LOGOUT:
        if (fix->is_stopping)
            fix_link_keep_numbers(&fix->link);
        return on_trouble(fix, now_ns, describe_logout(fix));
    default:
        return on_trouble(fix, now_ns, fix->link.problem);
    }
}

static enum session_event connect_when_due(struct fix_session *fix, uint64_t now_ns)
{
    struct hp_tcp *tcp = fix->session.tcp;
    if (fix->state == DOWN && now_ns >= fix->retry_ns) {
        hp_tcp_connect(tcp);
        fix->state = CONNECTING;
    } else if (fix->state == CONNECTING && tcp->state == HP_TCP_OPEN) {
        log_on(fix, now_ns);
    } else if (fix->state == CONNECTING && tcp->state != HP_TCP_CONNECTING) {
        return hang_up(fix, now_ns, "no connection could be made");
    }
    return SESSION_NO_EVENT;
}

static enum session_event next(struct session *session, uint64_t now_ns, struct reply *reply)
{
    struct fix_session *fix = fix_of(session);
    while (HP_LIKELY(fix->state >= LOGGING_ON)) {
        enum fix_event event = fix_link_next(&fix->link, now_ns);
        if (HP_LIKELY(!event))
            return when_idle(fix, now_ns);
        enum session_event result = on_event(fix, event, now_ns, reply);
        if (result)
            return result;
    }
    return connect_when_due(fix, now_ns);
}

/* The driver's journal has the number of an order already, and gets that of a cancel here. */
static bool send_order(struct fix_session *fix, struct fix_request *request)
{
    struct session *session = &fix->session;
    unsigned char *room = hp_tcp_reserve(session->tcp, FIX_ROOM_BYTES);
    bool cancels = request->order->request == REQUEST_CANCEL;
    if (HP_UNLIKELY(!room))
        return false;
    request->number = session->numbers.next_out;
    request->wall_ns = hp_clock_wall_ns(fix->link.clock);
    size_t size = fix_write_request(&fix->link.writer, &fix->config, room, request);
    if (session->is_rehearsing)
        return false;
    session->numbers.next_out++;
    if (HP_UNLIKELY(cancels))
        fix_link_keep_numbers(&fix->link);
    bool is_sent = fix_link_commit(&fix->link, size);
    fix_note_sent(&fix->reader, fix->last_request = request->number, request->order);
    fix->has_requested = true;
    fix->has_cancelled |= cancels;
    fix->last_order = cancels ? fix->last_order : request->number;
    return is_sent;
}

/* A note by itself travels as a Heartbeat's TestReqID. */
static bool send_request(struct session *session, const struct order *order, struct span note)
{
    struct fix_session *fix = fix_of(session);
    struct fix_request request = {order, .note = note};
    if (HP_UNLIKELY(fix->state < CATCHING_UP || fix->is_stopping))
        return false;
    if (HP_UNLIKELY(!order))
        return fix_link_send_test(&fix->link, '0', note);
    if (HP_LIKELY(order->id < FIX_FIRST_FOREIGN_ID) ||
        (request.foreign_id = fix_foreign_id(&fix->reader, order->id)).size)
        return send_order(fix, &request);
    HP_LOG_ERROR(session->log, "an order for %.8s that is not ours must be cancelled by hand",
                 order->symbol);
    return true; /* so that it holds up no other cancel; it stays open */
}

/* It looks again, so that a pause of this thread is not taken for a stall of the connection. */
static bool is_backed_up(struct session *session)
{
    struct fix_session *fix = fix_of(session);
    if (fix->is_backed_up)
        note_queued(fix);
    return fix->is_backed_up;
}

/* next() goes on reading until the venue has answered the Logout. */
static bool stop(struct session *session)
{
    struct fix_session *fix = fix_of(session);
    fix->is_stopping = true;
    if (fix->state >= CATCHING_UP) {
        fix_link_log_out(&fix->link, NULL);
        return false;
    }
    fix->state = OVER;
    hp_tcp_shutdown(session->tcp);
    return session->tcp->state != HP_TCP_CLOSING;
}

static void explain(const struct session *session, uint64_t reason, char text[MAX_REASON_BYTES])
{
    fix_explain(&((const struct fix_session *)session)->reader, reason, text);
}

static void recall(struct session *session, const struct reply *reply)
{
    fix_recall(&fix_of(session)->reader, reply);
}

static void recall_order(struct session *session, uint64_t id, uint64_t number)
{
    struct fix_session *fix = fix_of(session);
    fix_note_sent(&fix->reader, number, &(struct order){.id = id});
    fix->last_order = number > fix->last_order ? number : fix->last_order;
}

#define FIX_PROTOCOL(name, open)                                                                   \
    {                                                                                              \
        name, {FIX_FIRST_FOREIGN_ID - 1, MAX_SHARES, MAX_PRICE, MAX_SECONDS, false}, NULL, false,  \
            footprint, open, start, next, send_request, is_backed_up, stop, explain, recall,       \
            recall_order                                                                           \
    }

const struct order_protocol fix42_protocol = FIX_PROTOCOL("fix42", open_42);
const struct order_protocol fix44_protocol = FIX_PROTOCOL("fix44", open_44);
