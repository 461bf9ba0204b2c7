#include "nasdaq/capture.h"

#ifdef WITH_PCAP
#include <hotpath/pcap.h>
#endif

int capture_open(struct capture *capture, FILE *stream, const char *path, struct hp_error *err)
{
#ifdef WITH_PCAP
    struct hp_pcap_opts opts = {.max_payload_bytes = 65507, .rx_packets = 1, .stream = stream};
    int rc = hp_arena_create(&capture->arena, hp_pcap_footprint(&opts),
                             &(struct hp_arena_opts){.allow = HP_ALLOW_UNLOCKED}, err);
    if (!rc)
        return hp_pcap_open(&capture->port, &capture->arena, path, NULL, &opts, err);
#else
    (void)capture;
    int rc =
        hp_error_set(err, -ENOTSUP, HP_CAUSE_UNSUPPORTED, "install libpcap-dev and build again",
                     "%s is a capture, and this build cannot read one", path);
#endif
    fclose(stream);
    return rc;
}

/* A packet without messages starts no session: other traffic can look like one. */
static int sequence(struct capture *capture, struct hp_error *err)
{
    struct mold *run = &capture->run;
    struct capture_session *session = capture->sessions;
    struct capture_session *end = session + capture->session_count;
    while (session < end && memcmp(session->name, capture->packet.data, MOLD_SESSION_BYTES) != 0)
        session++;
    if (session == end && !run->count)
        return 0;
    if (session == end) {
        if (capture->session_count++ == CAPTURE_SESSIONS)
            return hp_error_set(err, -E2BIG, HP_CAUSE_FORMAT, "filter it with tcpdump -r",
                                "the capture has more than %d Mold sessions", CAPTURE_SESSIONS);
        memcpy(session->name, capture->packet.data, MOLD_SESSION_BYTES);
        session->next = run->sequence;
    }
    while (run->count && run->sequence < session->next)
        mold_take(run);
    if (run->sequence >= session->next) {
        capture->messages_missing += run->sequence - session->next;
        session->next = run->sequence + run->count;
    }
    return 0;
}

int capture_next(struct capture *capture, struct span *message, struct hp_error *err)
{
    struct hp_packet *packet = &capture->packet;
    while (!capture->run.count) {
        int rc = 0;
        if (packet->data)
            hp_port_release(capture->port, packet, 1);
        packet->data = NULL;
        if (!hp_port_receive(capture->port, packet, 1)) {
#ifdef WITH_PCAP
            rc = hp_pcap_status(capture->port, err);
#endif
            if (rc <= 0)
                return rc;
        } else if (!mold_open(&capture->run, (struct span){packet->data, packet->size_bytes})) {
            capture->run.count = 0;
            capture->not_mold++;
        } else if ((rc = sequence(capture, err))) {
            return rc;
        }
    }
    *message = mold_take(&capture->run);
    return 1;
}

uint64_t capture_skipped(const struct capture *capture)
{
    struct hp_port_counters counters;
    hp_port_read_counters(capture->port, &counters);
    return counters.rx_other + counters.rx_malformed + capture->not_mold;
}

void capture_close(struct capture *capture)
{
    hp_port_close(capture->port);
    hp_arena_destroy(&capture->arena);
    capture->port = NULL;
}
