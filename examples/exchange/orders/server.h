/* The server's end of a SoupBinTCP session, or of a FIX one, for one client at a time. */
#ifndef SERVER_H
#define SERVER_H

#include "orders/fix_front.h"

enum server_event {
    SERVER_NO_EVENT,
    SERVER_LOGIN,  /* answer it with server_accept() */
    SERVER_PACKET, /* in packet, until the next call */
};

struct server {
    struct hp_tcp *tcp;            /* NULL unless it is open */
    const char *password_name;     /* the environment variable that has it */
    char name[SOUP_SESSION_BYTES]; /* of the session */
    struct fix_front *fix;         /* or NULL for Soup */
    struct soup_packet packet;
    bool is_logged_in;
    bool owes_heartbeat;
    bool is_slow_to_beat; /* otherwise a heartbeat follows each replay at once */
    uint64_t asked;       /* the sequence number of the latest login */
    uint64_t heard_ns, sent_ns;
    uint64_t logins;
};

size_t server_footprint(void);

/* With a port it goes past the kernel, and then takes only client_ip. Each opening is a new
 * session, and gets a name of its own.
 */
int server_open(struct server *server, struct hp_arena *arena, struct hp_endpoint address,
                struct hp_port *port, uint32_t client_ip, const char *password_name,
                struct hp_error *err);

/* If the venue is one of FIX. The arena must have fix_front_footprint() to spare. */
void server_speak_fix(struct server *server, struct hp_arena *arena, const struct venue *venue,
                      const struct hp_clock *clock);

/* Poll once, and then take events until there is none. */
void server_poll(struct server *server, uint64_t now_ns);
enum server_event server_next(struct server *server, uint64_t now_ns);

void server_accept(struct server *server, uint64_t next_sequence);
void server_refuse(struct server *server);

/* Messages are gathered for one write: fill the room with whole packets, and commit it. size is 0
 * if there was nothing to send, and then a heartbeat goes if one is due.
 */
#define SERVER_BATCH_BYTES 8192
unsigned char *server_reserve(struct server *server);
void server_commit(struct server *server, size_t size, uint64_t now_ns);

void server_hang_up(struct server *server);
void server_close(struct server *server);

#endif
