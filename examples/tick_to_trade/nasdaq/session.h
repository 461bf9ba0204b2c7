/* The client of a SoupBinTCP session, on a kernel socket. It logs in, keeps the session alive, and
 * after a cut logs in again at the next sequence number, so that no reply is lost or seen twice.
 *
 * Its sending side is a struct hp_port, so the gateway sends the same way over TCP as over UDP.
 */
#ifndef SESSION_H
#define SESSION_H

#include "nasdaq/stream.h"

#include <hotpath/log.h>
#include <hotpath/port.h>

enum session_state {
    SESSION_DOWN,
    SESSION_LOGGING_IN,
    SESSION_UP,
    SESSION_OVER
};

struct session {
    struct hp_port port;
    enum session_state state;
    bool has_sent;
    uint64_t wanted;   /* the number of the next reply that is new to us */
    uint64_t arriving; /* the number of the next one on this connection */
    uint64_t heard_ns, sent_ns, retry_ns;
    uint64_t logins, cuts;
    const char *failure; /* why it will not try again, unless the server simply ended it */
    struct hp_endpoint server;
    struct hp_log *log;
    unsigned char login[LOGIN_BYTES];
    struct stream stream;
};

/* Connects later, from session_poll(). */
int session_init(struct session *session, struct hp_endpoint server, const char *user,
                 const char *password, struct hp_log *log, struct hp_error *err);

/* Hot: makes system calls, and waits in none. Call it often, until it returns false; true gives the
 * next OUCH reply, which lasts until the next call.
 */
bool session_poll(struct session *session, uint64_t now_ns, struct span *reply);

#endif
