#include "orders/fix_front.h"
#include "measure/probe.h"
#include "venues/nasdaq/codecs.h"

#include <stdlib.h>

size_t fix_front_footprint(void)
{
    return sizeof(struct fix_front) + KEPT_REPORTS * sizeof(struct fix_report) +
           KEPT_ORDERS * sizeof(struct fix_totals) + (size_t)3 * HP_CACHE_LINE_BYTES;
}

static struct fix_report *kept_as(const struct fix_front *front, uint64_t number)
{
    return &front->kept[number % KEPT_REPORTS];
}

static void note_session_message(void *keeper)
{
    struct fix_front *front = keeper;
    kept_as(front, front->session.numbers.next_out - 1)->type = 0;
}

struct fix_front *fix_front_make(struct hp_arena *arena, struct hp_tcp *tcp,
                                 const struct venue *venue, const struct hp_clock *clock)
{
    struct fix_front *front = hp_arena_alloc(arena, sizeof *front, HP_CACHE_LINE_BYTES);
    *front = (struct fix_front){
        {tcp, .numbers = {1, 1}, .keep_numbers = note_session_message, .keeper = front},
        {&front->session, clock, front->sender, .target = front->target},
        .reporter = {venue, .is_44 = venue->options.version == VENUE_FIX44}};
    front->kept = hp_arena_alloc(arena, KEPT_REPORTS * sizeof *front->kept, HP_CACHE_LINE_BYTES);
    front->reporter.totals =
        hp_arena_alloc(arena, KEPT_ORDERS * sizeof(struct fix_totals), HP_CACHE_LINE_BYTES);
    return front;
}

void fix_front_reset(struct fix_front *front, uint64_t now_ns)
{
    fix_link_reset(&front->link, now_ns);
    front->is_admitted = false;
    front->request_size = front->resend_from = front->resend_end = 0;
}

static bool has_room(const struct fix_front *front)
{
    return hp_tcp_reserve(front->session.tcp, (size_t)4 * FIX_ROOM_BYTES);
}

/* Needs room. */
static void send_kept(struct fix_front *front, uint64_t number, bool is_again)
{
    const struct fix_report *report = kept_as(front, number);
    unsigned char *room = hp_tcp_reserve(front->session.tcp, FIX_ROOM_BYTES);
    unsigned char *at = fix_begin(&front->link.writer, room, report->type, number,
                                  hp_clock_wall_ns(front->link.clock));
    if (is_again)
        at = fix_put_time(FIX_PUT(at, "43=Y\001122="), report->first_sent_ns);
    fix_link_commit(&front->link,
                    fix_finish(room, fix_put_bytes(at, report->fields, report->size)));
}

/* A report gets its number even while nobody is logged on. */
static void issue_report(struct fix_front *front)
{
    uint64_t number = front->session.numbers.next_out++;
    kept_as(front, number)->first_sent_ns = hp_clock_wall_ns(front->link.clock);
    if (front->is_admitted)
        send_kept(front, number, false);
}

static struct fix_report *next_report(const struct fix_front *front)
{
    return kept_as(front, front->session.numbers.next_out);
}

static void resend_next(struct fix_front *front)
{
    uint64_t end = front->resend_from, next_out = front->session.numbers.next_out;
    while (end < front->resend_end &&
           (next_out - end >= KEPT_REPORTS || !kept_as(front, end)->type))
        end++;
    if (end > front->resend_from)
        fix_link_fill_gap(&front->link, front->resend_from, end);
    else
        send_kept(front, end++, true);
    front->resend_from = end;
}

bool fix_front_flush(struct fix_front *front)
{
    const struct venue *venue = front->reporter.venue;
    while (front->resend_from < front->resend_end || front->reported < venue->reply_count) {
        if (front->is_admitted && !has_room(front))
            return false;
        if (front->resend_from < front->resend_end)
            resend_next(front);
        else if (fix_report_reply(&front->reporter,
                                  venue->replies[front->reported++ % KEPT_REPLIES].bytes,
                                  next_report(front)))
            issue_report(front);
    }
    return true;
}

static void copy_text(char *to, size_t room, struct span text)
{
    size_t size = text.size < room ? text.size : 0;
    memcpy(to, text.data, size);
    to[size] = '\0';
}

/* Before the link judges a Logon, it must know the names, and whether the numbers start again. */
static bool look_at_logon(struct fix_front *front)
{
    static const struct fix_part no_more;
    struct fix_message logon;
    struct span bytes;
    bytes.data = hp_tcp_peek(front->session.tcp, &bytes.size);
    enum fix_framing framing = fix_parse(bytes, &logon);
    if (framing != FIX_WHOLE)
        return framing == FIX_GARBLED;
    copy_text(front->sender, sizeof front->sender, fix_text(&logon, FIX_TARGET));
    copy_text(front->target, sizeof front->target, fix_text(&logon, FIX_SENDER));
    fix_writer_init(&front->link.writer, front->reporter.is_44, front->sender, front->target,
                    &no_more);
    front->link.heartbeat_ns =
        least(fix_number(&logon, FIX_HEARTBEAT_S) - 1, 3599) * NS_PER_S + NS_PER_S;
    front->resets = fix_char(&logon, FIX_RESET) == 'Y';
    if (front->resets)
        front->session.numbers = (struct message_numbers){1, 1};
    return true;
}

bool fix_front_is_authorised(const struct fix_front *front)
{
    const char *wanted = getenv("FIX_PASSWORD");
    return !wanted || fix_equals(fix_text(&front->link.message, FIX_PASSWORD), wanted);
}

void fix_front_admit(struct fix_front *front, bool is_admitted)
{
    unsigned char *at = is_admitted ? fix_link_begin(&front->link, 'A') : NULL;
    front->is_admitted = at;
    if (!at) {
        fix_link_log_out(&front->link, "Not authorised");
        return;
    }
    at = fix_put_number(FIX_PUT(at, "98=0\001108="), front->link.heartbeat_ns / NS_PER_S);
    fix_link_send(&front->link, front->resets ? FIX_PUT(at, "141=Y") : at);
}

static bool make_token(unsigned char token[OUCH_TOKEN_BYTES], const char *id)
{
    size_t size = strlen(id);
    memset(token, ' ', OUCH_TOKEN_BYTES);
    memcpy(token, id, least(size, OUCH_TOKEN_BYTES));
    return size && size <= OUCH_TOKEN_BYTES;
}

static uint32_t seconds_in_force(const struct fix_front *front)
{
    const struct fix_message *message = &front->link.message;
    unsigned char code = fix_char(message, FIX_TIME_IN_FORCE);
    uint64_t now_s = hp_clock_wall_ns(front->link.clock) / NS_PER_S, end_s;
    if (code == '6' && fix_read_time(fix_text(message, FIX_EXPIRE_TIME), &end_s))
        return end_s > now_s ? (uint32_t)least(end_s - now_s, MARKET_HOURS - 1) : 1;
    return code == '3' ? IMMEDIATE_OR_CANCEL : code && code != '0' ? SYSTEM_HOURS : MARKET_HOURS;
}

/* The venue rejects whatever could not be read, since that is left at 0. */
static struct order read_order(const struct fix_front *front, enum request request)
{
    const struct fix_message *message = &front->link.message;
    struct span symbol = fix_text(message, FIX_SYMBOL);
    unsigned char side = fix_char(message, FIX_SIDE);
    struct order order = {.symbol = "        ",
                          .shares = (uint32_t)least(fix_number(message, FIX_QUANTITY), UINT32_MAX),
                          .time_in_force_s = seconds_in_force(front),
                          .side = side == '1' ? BID : ASK,
                          .request = (uint8_t)request,
                          .is_short = side == '5'};
    memcpy(order.symbol, symbol.data, symbol.size <= SYMBOL_BYTES ? symbol.size : 0);
    if (!fix_read_price(fix_text(message, FIX_PRICE), &order.price))
        order.price = 0;
    return order;
}

/* Writes the OUCH request, and returns any reason for which OUCH would ignore it in silence. One
 * that comes too late is still passed on, so that it is counted and timed.
 */
static const char *translate(struct fix_front *front, const struct venue_order **named)
{
    const struct fix_asked *asked = &front->reporter.asked;
    const struct venue *venue = front->reporter.venue;
    enum request request = asked->type == 'D'   ? REQUEST_ENTER
                           : asked->type == 'G' ? REQUEST_REPLACE
                                                : REQUEST_CANCEL;
    unsigned char token[OUCH_TOKEN_BYTES], old_token[OUCH_TOKEN_BYTES];
    *named = make_token(old_token, asked->old_id) ? venue_find(venue, old_token) : NULL;
    if (request == REQUEST_CANCEL && asked->type != 'F')
        return "Unsupported message type";
    if (request != REQUEST_ENTER && !*named)
        return "Unknown order";
    const char *lateness = request != REQUEST_ENTER && !(*named)->shares ? "Too late" : NULL;
    if (request != REQUEST_CANCEL && (!make_token(token, asked->id) || venue_find(venue, token)))
        return "A ClOrdID must be new, and have at most 14 characters";

    const struct order order = read_order(front, request);
    unsigned char *message = front->request + SOUP_HEADER_BYTES;
    front->request_size = ouch42_codec.write[request](front->request, &order);
    const struct ouch_layout *at = &ouch42.requests[message[0]];
    memcpy(message + at->id, request == REQUEST_CANCEL ? old_token : token, OUCH_TOKEN_BYTES);
    if (at->old_id)
        memcpy(message + at->old_id, old_token, OUCH_TOKEN_BYTES);
    return lateness;
}

static void on_request(struct fix_front *front)
{
    const struct fix_message *message = &front->link.message;
    struct fix_asked *asked = &front->reporter.asked;
    const struct venue_order *named;
    asked->type = (char)fix_char(message, FIX_TYPE);
    asked->number = fix_number(message, FIX_NUMBER);
    copy_text(asked->id, sizeof asked->id, fix_text(message, FIX_CLIENT_ID));
    copy_text(asked->old_id, sizeof asked->old_id, fix_text(message, FIX_OLD_CLIENT_ID));
    const char *refusal = translate(front, &named);
    if (!refusal || asked->type == '3' || asked->type == 'j')
        return;
    fix_report_refusal(&front->reporter, named, refusal, next_report(front));
    issue_report(front);
}

/* Returns the rig's note, which has no bytes if the message has none. */
static struct span on_event(struct fix_front *front, enum fix_event event)
{
    const struct fix_message *message = &front->link.message;
    struct span note = fix_text(message, event == FIX_HEARTBEAT ? FIX_TEST_ID : FIX_TEXT);
    if (event == FIX_APPLICATION)
        on_request(front);
    if (event == FIX_RESEND) {
        front->resend_end = front->session.numbers.next_out;
        front->resend_from =
            least(fix_number(message, FIX_BEGIN_NUMBER) - 1, front->resend_end - 1) + 1;
    }
    return note.size == (event == FIX_HEARTBEAT ? ANSWER_BYTES : CAUSE_BYTES) ? note
                                                                              : (struct span){0};
}

/* Nothing is read until all before it has been answered, so the answers keep their order. */
enum fix_front_event fix_front_next(struct fix_front *front, uint64_t now_ns,
                                    struct soup_packet *packet)
{
    while (!front->request_size) {
        if (!fix_front_flush(front) || !has_room(front) ||
            (!front->link.is_logged_on && !look_at_logon(front)))
            return FRONT_NO_EVENT;
        enum fix_event event = fix_link_next(&front->link, now_ns);
        if (!event || event == FIX_LOGON)
            return event ? FRONT_LOGON : FRONT_NO_EVENT;
        if (event == FIX_LOGOUT || event == FIX_BROKEN)
            return FRONT_CLOSED;
        *packet = (struct soup_packet){'+', .payload = on_event(front, event)};
        if (packet->payload.size)
            return FRONT_PACKET;
    }
    soup_parse((struct span){front->request, front->request_size}, packet);
    front->request_size = 0;
    return FRONT_PACKET;
}
