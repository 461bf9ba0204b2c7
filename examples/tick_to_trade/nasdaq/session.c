#include "nasdaq/session.h"

#include <inttypes.h>

#define MAX_PACKET_BYTES 128
#define RECONNECT_NS 100000000

static void *session_reserve(struct hp_port *port)
{
    struct session *session = (struct session *)port;
    return session->state == SESSION_UP ? stream_room(&session->stream, MAX_PACKET_BYTES) : NULL;
}

/* Once a byte may have left, the packet cannot be called failed: it counts as queued. */
static enum hp_send session_commit(struct hp_port *port, size_t destination, size_t size_bytes)
{
    struct session *session = (struct session *)port;
    (void)destination;
    stream_write(&session->stream, size_bytes);
    session->has_sent = true;
    port->queued = session->stream.out_size > 0;
    return port->queued ? HP_SEND_QUEUED : HP_SEND_SENT;
}

static void session_abort(struct hp_port *port)
{
    (void)port;
}

static void session_close(struct hp_port *port)
{
    struct session *session = (struct session *)port;
    if (session->state == SESSION_UP)
        stream_send(&session->stream, 'O', "", 0);
    stream_reset(&session->stream, -1);
}

int session_init(struct session *session, struct hp_endpoint server, const char *user,
                 const char *password, struct hp_log *log, struct hp_error *err)
{
    static const struct hp_port_ops ops = {.reserve = session_reserve,
                                           .commit = session_commit,
                                           .abort = session_abort,
                                           .close = session_close};
    size_t user_bytes = strlen(user);
    size_t password_bytes = strlen(password);
    if (user_bytes > LOGIN_PASSWORD || password_bytes > LOGIN_SESSION - LOGIN_PASSWORD)
        return hp_error_set(err, -EINVAL, HP_CAUSE_ARGUMENT, NULL,
                            "a Soup user has at most 6 characters, and a password 10");
    *session =
        (struct session){.port = {&ops, .destination_count = 1,
                                  .max_payload_bytes = MAX_PACKET_BYTES, "tcp", "SoupBinTCP"},
                         .wanted = 1,
                         .server = server,
                         .log = log,
                         .stream = {.fd = -1}};
    memset(session->login, ' ', LOGIN_BYTES);
    memcpy(session->login + LOGIN_USER, user, user_bytes);
    memcpy(session->login + LOGIN_PASSWORD, password, password_bytes);
    return 0;
}

/* The login waits in the stream's buffer until the connection is made. */
static void start_connecting(struct session *session, uint64_t now_ns)
{
    struct sockaddr_in address = socket_address(session->server);
    struct stream *stream = &session->stream;
    stream_reset(stream, socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
    if (stream->fd < 0 ||
        (connect(stream->fd, (struct sockaddr *)&address, sizeof address) && errno != EINPROGRESS))
        stream->error = -errno;
    soup_write_number(session->login + LOGIN_SESSION + SOUP_SESSION_BYTES, session->wanted);
    stream_send(stream, 'L', session->login, LOGIN_BYTES);
    session->state = SESSION_LOGGING_IN;
    session->heard_ns = session->sent_ns = now_ns;
}

static void end(struct session *session, const char *failure)
{
    HP_LOG(session->log, "the order session is over: %s",
           failure ? failure : "the server ended it");
    session->failure = failure;
    session->state = SESSION_OVER;
    stream_reset(&session->stream, -1);
}

static void on_login_accepted(struct session *session, const unsigned char *payload)
{
    session->arriving = soup_read_number(payload + SOUP_SESSION_BYTES);
    if (session->logins && session->arriving > session->wanted) {
        end(session, "the server no longer has the replies that we missed");
        return;
    }
    if (!session->logins++)
        session->wanted = session->arriving;
    memcpy(session->login + LOGIN_SESSION, payload, SOUP_SESSION_BYTES);
    session->state = SESSION_UP;
    HP_LOG(session->log, "logged in to the order session at reply %" PRIu64, session->arriving);
}

/* Returns whether it is a reply that we have not seen. */
static bool on_packet(struct session *session, unsigned char type, struct span payload)
{
    if (type == 'S' && session->state == SESSION_UP)
        return session->arriving++ == session->wanted && ++session->wanted;
    if (type == 'A' && session->state == SESSION_LOGGING_IN && payload.size >= LOGIN_ACCEPTED_BYTES)
        on_login_accepted(session, payload.data);
    else if (type == 'J')
        end(session, payload.size && payload.data[0] == 'S'
                         ? "the server has no such session"
                         : "the server refused the user or password");
    else if (type == 'Z')
        end(session, NULL);
    else if (type != 'H' && type != '+')
        session->stream.error = -EPROTO;
    return false;
}

static void keep_alive(struct session *session, uint64_t now_ns)
{
    struct stream *stream = &session->stream;
    if (!session->has_sent && session->state == SESSION_UP &&
        now_ns - session->sent_ns >= SOUP_HEARTBEAT_NS)
        session->has_sent = stream_send(stream, 'R', "", 0);
    session->sent_ns = session->has_sent ? now_ns : session->sent_ns;
    bool may_be_queued = session->has_sent || session->port.queued;
    session->has_sent = false;
    stream_write(stream, 0);
    if (!stream->error && now_ns - session->heard_ns > SOUP_SILENCE_NS)
        stream->error = -ETIMEDOUT;

    if (stream->error) {
        if (session->state == SESSION_UP || !session->retry_ns)
            HP_LOG(session->log, "the order session is down (error %d); trying again",
                   -stream->error);
        session->cuts += session->state == SESSION_UP;
        session->port.last_error = stream->error;
        session->state = SESSION_DOWN;
        session->retry_ns = now_ns + RECONNECT_NS;
        stream_reset(stream, -1);
    }
    session->port.queued =
        session->state == SESSION_UP && may_be_queued && stream_is_backed_up(stream);
}

bool session_poll(struct session *session, uint64_t now_ns, struct span *reply)
{
    if (session->state == SESSION_DOWN && now_ns >= session->retry_ns)
        start_connecting(session, now_ns);
    for (struct span packet; stream_read(&session->stream, &packet);) {
        session->heard_ns = now_ns;
        *reply = (struct span){packet.data + SOUP_HEADER_BYTES, packet.size - SOUP_HEADER_BYTES};
        if (on_packet(session, packet.data[SOUP_TYPE], *reply))
            return true;
    }
    if (session->state == SESSION_LOGGING_IN || session->state == SESSION_UP)
        keep_alive(session, now_ns);
    return false;
}
