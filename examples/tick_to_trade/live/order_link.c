#include "live/order_link.h"

#define REPLIES_PER_TURN 64

/* A replay comes faster than the journal is drained, so it waits for room, for up to this long. */
#define JOURNAL_PATIENCE_NS NS_PER_S

void order_link_start(struct order_link *link, struct intake *intake)
{
    link->protocol->start(link->session);
    order_link_obey(link, intake);
    intake_put(intake, INPUT_START, 0, NULL, 0);
}

static void on_reply(struct order_link *link, struct intake *intake, struct reply *reply)
{
    recovery_on_reply(link, intake, reply);
    account_describe(&link->gateway->account, reply);
    bool is_old = link->protocol->replays && link->audit && reply->number <= link->audit->replies;
    if (link->audit && !is_old &&
        !audit_reply(link->audit, reply, hp_clock_to_wall_ns(link->clock, intake->now_ns)))
        order_link_halt(link, intake, HALT_JOURNAL_FULL);
    if (HP_UNLIKELY(reply->kind == REPLY_REJECTED) && link->gateway->was_ready)
        rejects_note(&link->rejects, link->protocol, link->session, reply);
    intake_put(intake, INPUT_REPLY, is_old, reply, sizeof *reply);
}

static void on_session(struct order_link *link, struct intake *intake, enum session_event event)
{
    if (link->session->failure)
        order_link_halt(link, intake, HALT_SESSION_FAILED);
    recovery_on_session(link, intake, event);
    intake_put(intake, INPUT_SESSION, event, NULL, 0);
}

static bool waits_for_journal(struct order_link *link, uint64_t now_ns)
{
    if (HP_LIKELY(link->gateway->phase != REPLAYING) || !link->audit)
        return false;
    if (!link->roomy_ns || audit_has_room(link->audit))
        link->roomy_ns = now_ns;
    return !audit_has_room(link->audit) && now_ns < link->roomy_ns + JOURNAL_PATIENCE_NS;
}

void order_link_poll(struct order_link *link, struct intake *intake)
{
    struct hp_packet stray;
    if (link->port && hp_port_receive(link->port, &stray, 1))
        hp_port_release(link->port, &stray, 1);
    else if (link->port)
        hp_port_idle(link->port);

    hp_tcp_poll(link->session->tcp, intake->now_ns);
    for (int left = REPLIES_PER_TURN; left && !waits_for_journal(link, intake->now_ns); left--) {
        struct reply reply;
        if (HP_UNLIKELY(recovery_replay_one(&link->recovery, intake)))
            continue;
        link->session->awaits_answers =
            link->gateway->account.unanswered || link->recovery.earlier.unanswered_id;
        enum session_event event = link->protocol->next(link->session, intake->now_ns, &reply);
        if (HP_LIKELY(event == SESSION_NO_EVENT))
            break;
        if (event == SESSION_REPLY)
            on_reply(link, intake, &reply);
        else
            on_session(link, intake, event);
    }
    if (HP_UNLIKELY((link->gateway->halts & LASTING_HALTS) != link->recovery.halts))
        recovery_keep_up(link, intake);
}
