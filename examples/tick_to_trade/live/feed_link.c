#include "live/feed_link.h"

#define SNAPSHOT_MESSAGES_PER_TURN 256

static void ask_again(struct feed_driver *driver, const struct session_name *session,
                      uint64_t first, uint64_t count)
{
    struct feed_link *link = (struct feed_link *)driver;
    unsigned char request[MAX_REREQUEST_BYTES];
    size_t size = link->format->write_rerequest(request, session, first, count);
    if (link->request_server.port)
        link->requests += hp_port_send(link->request_port, 0, request, size) <= HP_SEND_QUEUED;
}

static void take_snapshot(struct feed_driver *driver, uint64_t now_ns)
{
    struct feed_link *link = (struct feed_link *)driver;
    link->format->snapshots->start(link->snapshots, now_ns);
    link->takes_snapshot = true;
}

const struct feed_driver feed_link_driver = {ask_again, take_snapshot};

void feed_link_poll_snapshot(struct feed_link *link, struct intake *intake)
{
    hp_tcp_poll(link->snapshots->tcp, intake->now_ns);
    for (int left = SNAPSHOT_MESSAGES_PER_TURN; left; left--) {
        struct span message = {0};
        uint64_t sequence = 0;
        enum snapshot_event event =
            link->format->snapshots->next(link->snapshots, intake->now_ns, &message, &sequence);
        if (event == SNAPSHOT_NO_EVENT)
            return;
        if (event == SNAPSHOT_MESSAGE)
            intake_put(intake, INPUT_SNAPSHOT, event, message.data, message.size);
        else
            intake_put(intake, INPUT_SNAPSHOT, event, &sequence, sizeof sequence);
        link->takes_snapshot = event != SNAPSHOT_ENDED && event != SNAPSHOT_FAILED;
    }
}
