#include "nasdaq/session.h"

#include <inttypes.h>

#define MAX_PACKET_BYTES 128
#define RECONNECT_NS (100 * NS_PER_MS)
#define CHECK_NS (5 * NS_PER_MS)
#define QUIET_NS (SOUP_HEARTBEAT_NS * 3 / 2)

static const struct hp_tcp_opts tcp_opts = {.send_bytes = 32768, .receive_bytes = SOUP_MAX_BYTES};

static void *session_reserve(struct hp_port *port)
{
    struct session *session = (struct session *)port;
    return session->state == SESSION_UP ? hp_tcp_reserve(session->tcp, MAX_PACKET_BYTES) : NULL;
}

static enum hp_send session_commit(struct hp_port *port, size_t destination, size_t size_bytes)
{
    struct session *session = (struct session *)port;
    (void)destination;
    enum hp_send answer = hp_tcp_commit(session->tcp, size_bytes);
    session->has_sent = session->may_be_queued = true;
    port->last_error = session->tcp->error;
    return answer;
}

static void session_abort(struct hp_port *port)
{
    (void)port;
}

/* A kernel socket takes bytes that it cannot send yet, so the connection has to be asked. */
static void note_queued(struct hp_port *port)
{
    struct session *session = (struct session *)port;
    struct hp_tcp_counters counters;
    hp_tcp_read_counters(session->tcp, &counters);
    port->queued = session->may_be_queued = counters.queued_bytes;
}

static void session_close(struct hp_port *port)
{
    hp_tcp_close(((struct session *)port)->tcp);
}

size_t session_footprint(void)
{
    return hp_tcp_footprint(&tcp_opts);
}

int session_open(struct session *session, struct hp_arena *arena,
                 const struct session_options *options, struct hp_log *log, struct hp_error *err)
{
    static const struct hp_port_ops ops = {.reserve = session_reserve,
                                           .commit = session_commit,
                                           .abort = session_abort,
                                           .idle = note_queued,
                                           .close = session_close};
    size_t user_bytes = strlen(options->user);
    size_t password_bytes = strlen(options->password);
    if (user_bytes > LOGIN_PASSWORD || password_bytes > LOGIN_SESSION - LOGIN_PASSWORD)
        return hp_error_set(err, -EINVAL, HP_CAUSE_ARGUMENT, NULL,
                            "a Soup user has at most 6 characters, and a password 10");
    *session = (struct session){.port = {&ops, .destination_count = 1,
                                         .max_payload_bytes = MAX_PACKET_BYTES,
                                         options->port ? "bypass" : "tcp", "SoupBinTCP"},
                                .name = options->name,
                                .log = log};
    memset(session->login, ' ', LOGIN_BYTES);
    memcpy(session->login + LOGIN_USER, options->user, user_bytes);
    memcpy(session->login + LOGIN_PASSWORD, options->password, password_bytes);
    struct hp_tcp_opts opts = tcp_opts;
    opts.port = options->port;
    return hp_tcp_open(&session->tcp, arena, options->server, &opts, err);
}

void session_start(struct session *session)
{
    hp_tcp_abort(session->tcp);
    memset(session->login + LOGIN_SESSION, ' ', SOUP_SESSION_BYTES);
    session->wanted = 1;
    session->failure = NULL;
    session->check_ns = session->retry_ns = 0;
    session->state = SESSION_DOWN;
}

bool session_stop(struct session *session)
{
    if (session->state == SESSION_UP)
        soup_send(session->tcp, 'O', "", 0);
    session->state = SESSION_OVER;
    session->port.queued = 0;
    hp_tcp_shutdown(session->tcp);
    return session->tcp->state != HP_TCP_CLOSING;
}

static enum session_event end(struct session *session, const char *failure)
{
    HP_LOG(session->log, "the %s is over: %s", session->name,
           failure ? failure : "the server ended it");
    session->failure = failure;
    session->state = SESSION_OVER;
    session_stop(session);
    return SESSION_ENDED;
}

static enum session_event cut(struct session *session, uint64_t now_ns, int error)
{
    struct hp_tcp_counters counters;
    bool was_up = session->state == SESSION_UP;
    hp_tcp_abort(session->tcp);
    hp_tcp_read_counters(session->tcp, &counters);
    if (was_up || !session->retry_ns)
        HP_LOG(session->log,
               "the %s is down (error %d), with %" PRIu64 " bytes unacknowledged; trying again",
               session->name, -error, counters.unacked_bytes);
    session->cuts += was_up;
    session->port.last_error = error;
    session->port.queued = 0;
    session->state = SESSION_DOWN;
    session->retry_ns = now_ns + RECONNECT_NS;
    return was_up ? SESSION_CUT : SESSION_NO_EVENT;
}

static enum session_event on_login_accepted(struct session *session, const unsigned char *payload)
{
    session->arriving = soup_read_number(payload + SOUP_SESSION_BYTES);
    if (!session->arriving || session->arriving > session->wanted)
        return end(session, "the server no longer has the messages that we missed");
    memcpy(session->login + LOGIN_SESSION, payload, SOUP_SESSION_BYTES);
    session->state = SESSION_UP;
    session->logins++;
    HP_LOG(session->log, "logged in to the %s at message %" PRIu64, session->name,
           session->arriving);
    return SESSION_LOGGED_IN;
}

static enum session_event on_packet(struct session *session, uint64_t now_ns)
{
    unsigned char type = session->packet.type;
    struct span payload = session->packet.payload;
    bool is_up = session->state == SESSION_UP;
    if (type == 'S' && is_up)
        return session->arriving++ == session->wanted && ++session->wanted ? SESSION_MESSAGE
                                                                           : SESSION_NO_EVENT;
    if (type == 'H' || type == '+')
        return type == 'H' && is_up ? SESSION_HEARTBEAT : SESSION_NO_EVENT;
    if (type == 'A' && !is_up && payload.size >= LOGIN_ACCEPTED_BYTES)
        return on_login_accepted(session, payload.data);
    if (type == 'J')
        return end(session, payload.size && payload.data[0] == 'S'
                                ? "the server has no such session"
                                : "the server refused the user or password");
    return type == 'Z' ? end(session, NULL) : cut(session, now_ns, -EPROTO);
}

static void log_in(struct session *session, uint64_t now_ns)
{
    soup_write_number(session->login + LOGIN_SESSION + SOUP_SESSION_BYTES, session->wanted);
    soup_send(session->tcp, 'L', session->login, LOGIN_BYTES);
    session->state = SESSION_LOGGING_IN;
    session->heard_ns = session->sent_ns = now_ns;
}

/* A pause of our own is no silence of the server's: it may have bytes waiting to be read. */
static enum session_event keep_alive(struct session *session, uint64_t now_ns)
{
    if (now_ns > session->check_ns + SOUP_HEARTBEAT_NS / 4)
        session->heard_ns = now_ns;
    session->check_ns = now_ns + CHECK_NS;
    if (session->has_sent ||
        (session->state == SESSION_UP && now_ns - session->sent_ns >= SOUP_HEARTBEAT_NS &&
         soup_send(session->tcp, 'R', "", 0)))
        session->sent_ns = now_ns;
    session->has_sent = false;
    if (session->may_be_queued)
        note_queued(&session->port);
    if (now_ns - session->heard_ns > SOUP_SILENCE_NS)
        return cut(session, now_ns, -ETIMEDOUT);
    return session->state == SESSION_UP && now_ns - session->heard_ns > QUIET_NS ? SESSION_QUIET
                                                                                 : SESSION_NO_EVENT;
}

enum session_event session_next(struct session *session, uint64_t now_ns, struct span *message)
{
    struct hp_tcp *tcp = session->tcp;
    while (session->state >= SESSION_LOGGING_IN && soup_next(tcp, &session->packet)) {
        session->heard_ns = now_ns;
        *message = session->packet.payload;
        enum session_event event = on_packet(session, now_ns);
        if (event)
            return event;
    }

    if (HP_LIKELY(session->state >= SESSION_LOGGING_IN && tcp->state == HP_TCP_OPEN))
        return HP_LIKELY(now_ns < session->check_ns) ? SESSION_NO_EVENT
                                                     : keep_alive(session, now_ns);
    if (session->state == SESSION_DOWN && now_ns >= session->retry_ns) {
        hp_tcp_connect(tcp);
        session->packet.size = 0;
        session->state = SESSION_CONNECTING;
    } else if (session->state == SESSION_CONNECTING && tcp->state == HP_TCP_OPEN) {
        log_in(session, now_ns);
    } else if (session->state >= SESSION_CONNECTING && tcp->state != HP_TCP_CONNECTING) {
        return cut(session, now_ns, tcp->error ? tcp->error : -ECONNRESET);
    }
    return SESSION_NO_EVENT;
}
