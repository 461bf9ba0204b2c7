#include "nasdaq/glimpse.h"
#include "nasdaq/itch.h"

#define MESSAGES_PER_POLL 256
#define PATIENCE_NS (10 * NS_PER_S)
#define MAX_CUTS_PER_SNAPSHOT 5

void glimpse_start(struct glimpse *glimpse, uint64_t now_ns)
{
    session_start(&glimpse->session);
    glimpse->session.cuts = 0;
    glimpse->is_running = true;
    glimpse->progress_ns = now_ns;
}

static bool finish(struct glimpse *glimpse, const char *failure)
{
    session_stop(&glimpse->session);
    glimpse->is_running = false;
    glimpse->failure = failure;
    glimpse->snapshots += !failure;
    return !failure;
}

bool glimpse_poll(struct glimpse *glimpse, struct market *market, uint64_t now_ns)
{
    struct session *session = &glimpse->session;
    struct market_event unused;
    struct span message;
    session_poll(session, now_ns);
    for (int left = MESSAGES_PER_POLL; left && glimpse->is_running; left--) {
        enum session_event event = session_next(session, now_ns, &message);
        if (event == SESSION_ENDED || session->cuts > MAX_CUTS_PER_SNAPSHOT)
            return finish(glimpse, session->failure ? session->failure : "the server broke it off");
        if (event == SESSION_NO_EVENT)
            return now_ns - glimpse->progress_ns > PATIENCE_NS &&
                   finish(glimpse, "the server does not send it");
        /* Each login is a snapshot of another moment, so a cut one cannot be resumed. */
        if (event == SESSION_CUT)
            session_start(session);
        if (event == SESSION_LOGGED_IN)
            market_reset(market);
        if (event != SESSION_MESSAGE)
            continue;
        glimpse->progress_ns = now_ns;
        if (message.size && message.data[0] == 'G') {
            glimpse->next_sequence =
                message.size < GLIMPSE_END_BYTES ? 0 : soup_read_number(message.data + 1);
            return finish(glimpse,
                          glimpse->next_sequence ? NULL : "its end has no sequence number");
        }
        itch_apply(market, message, &unused);
    }
    return false;
}
