/* How the venue's replies travel: as datagrams, or in a SoupBinTCP session with one client. */
#include "common/cli.h"
#include "orders/venue.h"

#include <stdlib.h>
#include <unistd.h>

int venue_listen(struct venue *venue, struct hp_endpoint address, struct hp_error *err)
{
    char text[HP_ENDPOINT_TEXT_BYTES];
    struct sockaddr_in bound = socket_address(address);
    int fd = venue->listener = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) ||
        bind(fd, (struct sockaddr *)&bound, sizeof bound) || listen(fd, 4))
        return file_error(err, "listen on", hp_endpoint_format(address, text));
    return 0;
}

static void hang_up(struct venue *venue)
{
    stream_reset(&venue->stream, -1);
    venue->logged_in = false;
}

/* Any user will do. If $SOUP_PASSWORD is set, the password must be that. */
static void log_in(struct venue *venue, const unsigned char *login)
{
    char password[SOUP_SESSION_BYTES + 1];
    const char *wanted = getenv("SOUP_PASSWORD");
    const unsigned char *session = login + LOGIN_SESSION;
    snprintf(password, sizeof password, "%-10.10s", wanted ? wanted : "");
    bool authorised = !wanted || !memcmp(login + LOGIN_PASSWORD, password, sizeof password - 1);
    if (!authorised || (memcmp(session, "          ", SOUP_SESSION_BYTES) != 0 &&
                        memcmp(session, SESSION, SOUP_SESSION_BYTES) != 0)) {
        stream_send(&venue->stream, 'J', authorised ? "S" : "A", 1);
        hang_up(venue);
        return;
    }

    uint64_t asked = soup_read_number(session + SOUP_SESSION_BYTES);
    uint64_t oldest = venue->reply_count > KEPT_REPLIES ? venue->reply_count - KEPT_REPLIES : 0;
    venue->replies_sent = !asked || asked > venue->reply_count ? venue->reply_count
                          : asked <= oldest                    ? oldest
                                                               : asked - 1;
    unsigned char accepted[LOGIN_ACCEPTED_BYTES] = SESSION;
    soup_write_number(accepted + SOUP_SESSION_BYTES, venue->replies_sent + 1);
    stream_send(&venue->stream, 'A', accepted, sizeof accepted);
    venue->logged_in = true;
    venue->logins++;
}

bool venue_read(struct venue *venue, struct span *packet)
{
    if (venue->options.cut_after && venue->orders >= venue->options.cut_after) {
        venue->options.cut_after = 0;
        hang_up(venue);
    }
    while (stream_read(&venue->stream, packet)) {
        unsigned char type = packet->data[SOUP_TYPE];
        if (type == 'L' && !venue->logged_in && packet->size == SOUP_HEADER_BYTES + LOGIN_BYTES)
            log_in(venue, packet->data + SOUP_HEADER_BYTES);
        else if (type == 'O' || !venue->logged_in)
            hang_up(venue);
        else if (type != 'R')
            return true;
    }
    return false;
}

void venue_flush(struct venue *venue, struct publisher *publisher, uint64_t now_ns)
{
    struct stream *stream = &venue->stream;
    bool by_tcp = venue->listener >= 0;
    if (stream->error)
        hang_up(venue);
    if (by_tcp && stream->fd < 0)
        stream_reset(stream, accept4(venue->listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC));
    if (by_tcp && !venue->logged_in)
        return;

    /* Over TCP they are gathered for one write. */
    for (unsigned char datagram[SOUP_HEADER_BYTES + OUCH_ACCEPTED_BYTES];
         venue->replies_sent < venue->reply_count; venue->replies_sent++) {
        const struct reply *reply = &venue->replies[venue->replies_sent % KEPT_REPLIES];
        size_t size = SOUP_HEADER_BYTES + (size_t)reply->size;
        unsigned char *packet = by_tcp ? stream_room(stream, size) : datagram;
        if (!packet)
            break;
        memcpy(soup_begin(packet, 'S', reply->size), reply->bytes, reply->size);
        if (by_tcp)
            stream->out_size += size;
        else
            publisher_send(publisher, TO_TRADER, packet, size);
        venue->sent_ns = now_ns;
    }
    if (by_tcp && now_ns - venue->sent_ns >= SOUP_HEARTBEAT_NS && stream_send(stream, 'H', "", 0))
        venue->sent_ns = now_ns;
    stream_write(stream, 0);
}

void venue_close(struct venue *venue)
{
    if (!venue->replies)
        return;
    if (venue->logged_in)
        stream_send(&venue->stream, 'Z', "", 0);
    hang_up(venue);
    if (venue->listener >= 0)
        close(venue->listener);
}
