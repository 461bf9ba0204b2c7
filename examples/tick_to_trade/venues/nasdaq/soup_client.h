/* The client of a SoupBinTCP session. It logs in from the first message, keeps the session alive,
 * and after a cut logs in again where it left off, so that no message is lost or seen twice.
 */
#ifndef SOUP_CLIENT_H
#define SOUP_CLIENT_H

#include "venues/nasdaq/soup.h"

#define SOUP_RESERVED_BYTES 192

enum soup_state {
    SOUP_OVER, /* or not started */
    SOUP_DOWN,
    SOUP_CONNECTING,
    SOUP_LOGGING_IN,
    SOUP_UP,
};

enum soup_event {
    SOUP_NO_EVENT,
    SOUP_MESSAGE,
    SOUP_LOGGED_IN,
    SOUP_HEARTBEAT, /* the server has nothing more to send */
    SOUP_QUIET,     /* it has sent nothing since well after a heartbeat was due */
    SOUP_CUT,
    SOUP_ENDED, /* for good: by the server, or by a failure */
};

struct soup_client {
    struct session session;
    enum soup_state state;
    bool has_sent, may_be_queued, is_backed_up;
    struct soup_packet packet;
    uint64_t wanted;   /* the number of the next message that is new to us */
    uint64_t arriving; /* the number of the next one on this connection */
    uint64_t check_ns, heard_ns, sent_ns, retry_ns;
    uint64_t refusals; /* of logins, in a row */
    const char *name;
    unsigned char login[LOGIN_BYTES];
};

/* The client is the first member of a struct of own_bytes, which comes from the arena too, and is
 * otherwise zeroed. password_name is the environment variable that has the password.
 */
size_t soup_client_footprint(size_t own_bytes);
int soup_client_open(struct session **opened, size_t own_bytes, struct hp_arena *arena,
                     const struct session_options *options, const char *password_name,
                     struct hp_error *err);

/* All hot. On a kernel socket they make system calls, and wait in none. */

/* From the first message of the server's present session. */
void soup_client_start(struct soup_client *client);

/* On each turn call hp_tcp_poll() once, and then take events until there is none. A message lasts
 * until the next call.
 */
enum soup_event soup_client_next(struct soup_client *client, uint64_t now_ns, struct span *message);

/* Room for SOUP_RESERVED_BYTES of whole packets, or NULL. It need not be committed. */
static inline unsigned char *soup_client_reserve(struct soup_client *client)
{
    return client->state == SOUP_UP ? hp_tcp_reserve(client->session.tcp, SOUP_RESERVED_BYTES)
                                    : NULL;
}

static inline bool soup_client_commit(struct soup_client *client, size_t size_bytes)
{
    bool is_taken = hp_tcp_commit(client->session.tcp, size_bytes) <= HP_SEND_QUEUED;
    client->has_sent = client->may_be_queued = true;
    return is_taken;
}

/* Updates is_backed_up, which is otherwise up to 5 ms old. */
void soup_client_note_queued(struct soup_client *client);

/* Logs out. Returns true, at this call or a later one, once the connection has closed. */
bool soup_client_stop(struct soup_client *client);

#endif
