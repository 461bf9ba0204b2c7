/* The client of a SoupBinTCP session. It logs in from the first message, keeps the session alive,
 * and after a cut logs in again where it left off, so that no message is lost or seen twice.
 *
 * Its sending side is a struct hp_port, so the gateway sends the same way over TCP as over UDP.
 */
#ifndef SESSION_H
#define SESSION_H

#include "nasdaq/soup.h"

#include <hotpath/log.h>

enum session_state {
    SESSION_OVER, /* or not started */
    SESSION_DOWN,
    SESSION_CONNECTING,
    SESSION_LOGGING_IN,
    SESSION_UP,
};

enum session_event {
    SESSION_NO_EVENT,
    SESSION_MESSAGE,
    SESSION_LOGGED_IN,
    SESSION_HEARTBEAT, /* the server has nothing more to send */
    SESSION_QUIET,     /* it has sent nothing since well after a heartbeat was due */
    SESSION_CUT,
    SESSION_ENDED, /* for good: by the server, or by a failure */
};

struct session {
    struct hp_port port;
    struct hp_tcp *tcp;
    enum session_state state;
    bool has_sent, may_be_queued;
    struct soup_packet packet;
    uint64_t wanted;   /* the number of the next message that is new to us */
    uint64_t arriving; /* the number of the next one on this connection */
    uint64_t check_ns, heard_ns, sent_ns, retry_ns;
    uint64_t logins, cuts;
    const char *failure; /* why it will not try again, unless the server simply ended it */
    const char *name;    /* for the log */
    struct hp_log *log;
    unsigned char login[LOGIN_BYTES];
};

struct session_options {
    const char *name, *user, *password;
    struct hp_endpoint server;
    struct hp_port *port; /* to go past the kernel, or NULL */
};

size_t session_footprint(void);

/* Close it with hp_port_close() on its port. */
int session_open(struct session *session, struct hp_arena *arena,
                 const struct session_options *options, struct hp_log *log, struct hp_error *err);

/* All hot. On a kernel socket they make system calls, and wait in none. */

/* From the first message of the server's present session. */
void session_start(struct session *session);

/* On each turn, poll once, and then take events until there is none. A message lasts until the next
 * call.
 */
static inline void session_poll(struct session *session, uint64_t now_ns)
{
    hp_tcp_poll(session->tcp, now_ns);
}
enum session_event session_next(struct session *session, uint64_t now_ns, struct span *message);

/* Logs out. Returns true, at this call or a later one, once the connection has closed. */
bool session_stop(struct session *session);

#endif
