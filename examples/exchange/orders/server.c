#include "orders/server.h"
#include "common/cli.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static const struct hp_tcp_opts tcp_opts = {.receive_bytes = SOUP_MAX_BYTES};

size_t server_footprint(void)
{
    return hp_tcp_footprint(&tcp_opts);
}

void server_hang_up(struct server *server)
{
    hp_tcp_listen(server->tcp);
    server->is_logged_in = false;
    server->packet.size = 0;
    if (server->fix)
        fix_front_reset(server->fix, server->heard_ns);
}

int server_open(struct server *server, struct hp_arena *arena, struct hp_endpoint address,
                struct hp_port *port, uint32_t client_ip, const char *password_name,
                struct hp_error *err)
{
    char name[SOUP_SESSION_BYTES + 1];
    uint32_t number;
    if (getentropy(&number, sizeof number))
        return file_error(err, "name", "the session");
    snprintf(name, sizeof name, "HP%08X", number);
    memcpy(server->name, name, sizeof server->name);
    server->password_name = password_name;
    struct hp_tcp_opts opts = tcp_opts;
    opts.port = port;
    opts.local = address;
    int rc =
        hp_tcp_open(&server->tcp, arena, (struct hp_endpoint){port ? client_ip : 0, 0}, &opts, err);
    if (rc)
        return rc;
    server_hang_up(server);
    char text[HP_ENDPOINT_TEXT_BYTES];
    rc = server->tcp->error;
    return rc ? hp_error_set(err, rc, HP_CAUSE_BUSY, NULL, "cannot listen on %s: %s",
                             hp_endpoint_format(address, text), strerror(-rc))
              : 0;
}

void server_speak_fix(struct server *server, struct hp_arena *arena, const struct venue *venue,
                      const struct hp_clock *clock)
{
    if (venue->options.version >= VENUE_FIX42)
        server->fix = fix_front_make(arena, server->tcp, venue, clock);
}

void server_refuse(struct server *server)
{
    if (server->fix)
        fix_front_admit(server->fix, false);
    else
        soup_send(server->tcp, 'J', "A", 1);
    hp_tcp_shutdown(server->tcp);
}

/* Any user will do. If the variable is set, the password must be that. */
static bool admit(struct server *server, const unsigned char *login)
{
    char password[LOGIN_SESSION - LOGIN_PASSWORD + 1];
    const char *wanted = getenv(server->password_name);
    const unsigned char *session = login + LOGIN_SESSION;
    snprintf(password, sizeof password, "%-10.10s", wanted ? wanted : "");
    bool authorised = !wanted || !memcmp(login + LOGIN_PASSWORD, password, sizeof password - 1);
    server->asked = soup_read_number(session + SOUP_SESSION_BYTES);
    if (authorised && (!memcmp(session, "          ", SOUP_SESSION_BYTES) ||
                       !memcmp(session, server->name, SOUP_SESSION_BYTES)))
        return true;
    soup_send(server->tcp, 'J', authorised ? "S" : "A", 1);
    hp_tcp_shutdown(server->tcp);
    return false;
}

void server_accept(struct server *server, uint64_t next_sequence)
{
    unsigned char accepted[LOGIN_ACCEPTED_BYTES];
    memcpy(accepted, server->name, sizeof server->name);
    soup_write_number(accepted + SOUP_SESSION_BYTES, next_sequence);
    if (server->fix)
        fix_front_admit(server->fix, true);
    else
        soup_send(server->tcp, 'A', accepted, sizeof accepted);
    server->is_logged_in = true;
    server->owes_heartbeat = !server->is_slow_to_beat;
    server->sent_ns = server->heard_ns;
    server->logins++;
}

void server_poll(struct server *server, uint64_t now_ns)
{
    if (hp_tcp_poll(server->tcp, now_ns) == HP_TCP_CONNECTING)
        server->heard_ns = now_ns;
}

static enum server_event next_of_soup(struct server *server, uint64_t now_ns)
{
    struct hp_tcp *tcp = server->tcp;
    const struct soup_packet *packet = &server->packet;
    while (soup_next(tcp, &server->packet)) {
        server->heard_ns = now_ns;
        if (server->is_logged_in && packet->type != 'O' && packet->type != 'R')
            return SERVER_PACKET;
        if (packet->type == 'L' && packet->payload.size == LOGIN_BYTES &&
            tcp->state == HP_TCP_OPEN) {
            if (admit(server, packet->payload.data))
                return SERVER_LOGIN;
        } else if (packet->type != 'R') {
            server->is_logged_in = false;
            hp_tcp_shutdown(tcp);
        }
    }
    return SERVER_NO_EVENT;
}

/* FIX has its own limit on silence, once the client has logged on. */
static enum server_event next_of_fix(struct server *server, uint64_t now_ns)
{
    enum fix_front_event event = fix_front_next(server->fix, now_ns, &server->packet);
    server->heard_ns = server->is_logged_in ? now_ns : server->heard_ns;
    if (event == FRONT_LOGON && !fix_front_is_authorised(server->fix)) {
        server_refuse(server);
        return SERVER_NO_EVENT;
    }
    if (event == FRONT_CLOSED) {
        server->is_logged_in = server->fix->is_admitted = false;
        hp_tcp_shutdown(server->tcp);
    }
    return event == FRONT_LOGON    ? SERVER_LOGIN
           : event == FRONT_PACKET ? SERVER_PACKET
                                   : SERVER_NO_EVENT;
}

enum server_event server_next(struct server *server, uint64_t now_ns)
{
    struct hp_tcp *tcp = server->tcp;
    enum server_event event = (server->fix ? next_of_fix : next_of_soup)(server, now_ns);
    if (event)
        return event;
    if (tcp->state == HP_TCP_PEER_CLOSED)
        hp_tcp_shutdown(tcp);
    if (tcp->state == HP_TCP_CLOSED || tcp->state == HP_TCP_FAILED ||
        now_ns > server->heard_ns + SOUP_SILENCE_NS)
        server_hang_up(server);
    return SERVER_NO_EVENT;
}

unsigned char *server_reserve(struct server *server)
{
    return server->is_logged_in ? hp_tcp_reserve(server->tcp, SERVER_BATCH_BYTES) : NULL;
}

void server_commit(struct server *server, size_t size, uint64_t now_ns)
{
    if (size) {
        (void)!hp_tcp_commit(server->tcp, size);
        server->sent_ns = now_ns;
    } else if (server->owes_heartbeat || now_ns >= server->sent_ns + SOUP_HEARTBEAT_NS) {
        server->owes_heartbeat = !soup_send(server->tcp, 'H', "", 0);
        server->sent_ns = now_ns;
    }
}

void server_close(struct server *server)
{
    if (server->is_logged_in && server->fix)
        fix_link_log_out(&server->fix->link, "The day is over");
    else if (server->is_logged_in)
        soup_send(server->tcp, 'Z', "", 0);
    hp_tcp_close(server->tcp);
    *server = (struct server){0};
}
