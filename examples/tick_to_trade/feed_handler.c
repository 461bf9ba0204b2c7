#include "feed_handler.h"
#include "nasdaq/itch.h"

#include <inttypes.h>

static void fail(struct feed_handler *handler, const char *failure)
{
    if (!handler->failure)
        HP_LOG(handler->feed.log, "the books are lost: %s", failure);
    handler->failure = failure;
}

static void poll_snapshot(struct feed_handler *handler, uint64_t now_ns)
{
    struct glimpse *glimpse = &handler->glimpse;
    struct market_event unused;
    if (!glimpse_poll(glimpse, &handler->market, now_ns))
        return;
    HP_LOG(handler->feed.log, "took a snapshot, up to message %" PRIu64, glimpse->next_sequence);
    feed_resume_at(&handler->feed, glimpse->next_sequence);
    for (struct span message; feed_next(&handler->feed, &message);)
        itch_apply(&handler->market, message, &unused);
}

void feed_handler_check(struct feed_handler *handler, uint64_t now_ns, uint64_t silence_ms)
{
    struct feed *feed = &handler->feed;
    struct glimpse *glimpse = &handler->glimpse;
    unsigned char request[MOLD_HEADER_BYTES];
    handler->check_ns = now_ns + POLL_PERIOD_NS;
    bool asks = feed_check(feed, now_ns, silence_ms * NS_PER_MS, request);
    if (glimpse->session.tcp && asks && (feed->next == 1 || feed_gap_is_lost(feed))) {
        feed->awaits_snapshot = true;
        glimpse_start(glimpse, now_ns);
    } else if (asks && handler->request_server.port) {
        feed->requests += hp_port_send(handler->port, handler->port->destination_count - 1, request,
                                       sizeof request) <= HP_SEND_QUEUED;
    }
    if (glimpse->session.tcp)
        poll_snapshot(handler, now_ns);

    if (feed->restarted)
        fail(handler, "the feed has started again under the same session name");
    else if (glimpse->failure)
        fail(handler, "no snapshot could be taken");
    else if (feed_gap_is_lost(feed) && !feed->awaits_snapshot)
        fail(handler, "a gap in the feed was not filled");
}
