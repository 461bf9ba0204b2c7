#include "fuzz.h"
#include "nasdaq/session.h"
#include "orders/risk.h"

#include <unistd.h>

/* Each piece is what one read of the socket finds. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct session session;
    struct hp_arena *arena = fresh_arena();
    struct span input = {data, size}, piece, reply;
    struct risk risk;
    int ends[2];
    require(!risk_init(&risk, arena, 1, NULL) && !socketpair(AF_UNIX, SOCK_STREAM, 0, ends) &&
            !session_init(&session, (struct hp_endpoint){0x7F000001, 1}, "", "", fresh_log(arena),
                          NULL));
    risk_note_sent(&risk, &(struct book){0}, &(struct order){.shares = 100, .side = 'B'});
    stream_reset(&session.stream, ends[0]);
    session.state = size % 2 ? SESSION_UP : SESSION_LOGGING_IN;
    session.arriving = session.wanted;

    /* The clock stands still, so it never comes to a reconnect. */
    while (next_piece(&input, &piece)) {
        send(ends[1], piece.data, piece.size, MSG_NOSIGNAL);
        while (session_poll(&session, 0, &reply)) {
            require(reply.data + reply.size <= session.stream.in + session.stream.in_end);
            risk_note_reply(&risk, reply);
        }
        risk_note_reply(&risk, piece);
        require(risk.exposures[0].open[BID] >= 0 && risk.exposures[0].open[BID] <= 100);
    }
    hp_port_close(&session.port);
    close(ends[1]);
    return 0;
}
