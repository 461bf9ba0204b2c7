/* GLIMPSE 5.0: a snapshot of every book, for a late start or a gap that nobody fills. */
#include "venues/nasdaq/nasdaq.h"
#include "venues/nasdaq/soup_client.h"

#define PATIENCE_NS (10 * NS_PER_S)
#define MAX_CUTS_PER_SNAPSHOT 5

struct glimpse {
    struct soup_client client;
    bool is_running;
    uint64_t progress_ns;
};

static size_t footprint(void)
{
    return soup_client_footprint(sizeof(struct glimpse));
}

static int open_session(struct session **session, struct hp_arena *arena,
                        const struct session_options *options, struct hp_error *err)
{
    return soup_client_open(session, sizeof(struct glimpse), arena, options, "SNAPSHOT_PASSWORD",
                            err);
}

static void start(struct session *session, uint64_t now_ns)
{
    struct glimpse *glimpse = (struct glimpse *)session;
    soup_client_start(&glimpse->client);
    session->cuts = 0;
    glimpse->is_running = true;
    glimpse->progress_ns = now_ns;
}

static enum snapshot_event finish(struct glimpse *glimpse, const char *failure)
{
    soup_client_stop(&glimpse->client);
    glimpse->is_running = false;
    glimpse->client.session.failure = failure;
    return failure ? SNAPSHOT_FAILED : SNAPSHOT_ENDED;
}

static enum snapshot_event on_message(struct glimpse *glimpse, struct span message,
                                      uint64_t *sequence)
{
    if (!message.size || message.data[0] != 'G')
        return SNAPSHOT_MESSAGE;
    *sequence = message.size < GLIMPSE_END_BYTES ? 0 : soup_read_number(message.data + 1);
    return finish(glimpse, *sequence ? NULL : "its end has no sequence number");
}

static enum snapshot_event next(struct session *session, uint64_t now_ns, struct span *message,
                                uint64_t *sequence)
{
    struct glimpse *glimpse = (struct glimpse *)session;
    if (!glimpse->is_running)
        return SNAPSHOT_NO_EVENT;
    enum soup_event event = soup_client_next(&glimpse->client, now_ns, message);
    if (event == SOUP_ENDED || session->failure || session->cuts > MAX_CUTS_PER_SNAPSHOT)
        return finish(glimpse, session->failure ? session->failure : "the server broke it off");
    if (event == SOUP_LOGGED_IN)
        return SNAPSHOT_BEGUN;
    if (event == SOUP_MESSAGE) {
        glimpse->progress_ns = now_ns;
        return on_message(glimpse, *message, sequence);
    }
    /* Each login is a snapshot of another moment, so a cut one cannot be resumed. */
    if (event == SOUP_CUT)
        soup_client_start(&glimpse->client);
    return now_ns - glimpse->progress_ns > PATIENCE_NS
               ? finish(glimpse, "the server does not send it")
               : SNAPSHOT_NO_EVENT;
}

const struct snapshot_protocol glimpse_protocol = {footprint, open_session, start, next};
