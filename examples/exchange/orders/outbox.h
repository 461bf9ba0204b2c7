/* How the venue's replies travel in a session. */
#ifndef OUTBOX_H
#define OUTBOX_H

#include "orders/server.h"
#include "orders/venue.h"

/* Returns the next reply as a Soup packet's size, having written it. */
static inline size_t outbox_take(const struct venue *venue, uint64_t *sent, unsigned char *packet)
{
    const struct kept_reply *reply = &venue->replies[(*sent)++ % KEPT_REPLIES];
    memcpy(soup_begin(packet, 'S', reply->size), reply->bytes, reply->size);
    return SOUP_HEADER_BYTES + (size_t)reply->size;
}

/* A login replays from where it asks, if those replies are still kept; 0 asks for none. */
static inline void outbox_on_login(const struct venue *venue, uint64_t *sent, struct server *server)
{
    uint64_t oldest = venue->reply_count > KEPT_REPLIES ? venue->reply_count - KEPT_REPLIES : 0;
    uint64_t asked = server->asked;
    *sent = !asked || asked > venue->reply_count ? venue->reply_count
            : asked <= oldest                    ? oldest
                                                 : asked - 1;
    server_accept(server, *sent + 1);
}

static inline void outbox_flush(const struct venue *venue, uint64_t *sent, struct server *server,
                                uint64_t now_ns)
{
    if (server->fix) {
        fix_front_flush(server->fix);
        return;
    }
    unsigned char *room = server_reserve(server);
    size_t size = 0;
    while (room && *sent < venue->reply_count &&
           size + SOUP_HEADER_BYTES + MAX_REPLY_BYTES <= SERVER_BATCH_BYTES)
        size += outbox_take(venue, sent, room + size);
    if (room)
        server_commit(server, size, now_ns);
}

#endif
