#include "live/order_link.h"
#include "measure/probe.h"

#define REPLIES_PER_TURN 64

/* A replay comes faster than the journal is drained, so it waits for room, for up to this long. */
#define JOURNAL_PATIENCE_NS NS_PER_S

static uint64_t read_clock(struct order_driver *driver)
{
    struct order_link *link = (struct order_link *)driver;
    link->stamps.decided_ticks = hp_clock_ticks(link->clock);
    return link->stamps.decided_ns = hp_clock_at_ns(link->clock, link->stamps.decided_ticks);
}

static void record_answer(struct order_link *link, const struct order *order, unsigned answer)
{
    struct answered_request request = answered_request_of(order);
    inputs_record(link->inputs,
                  &(struct input){RECORD_ANSWER, (uint8_t)answer, link->stamps.decided_ns, 0,
                                  .bytes = {(unsigned char *)&request, sizeof request}});
}

/* A full journal stops no cancel. One that has not left is tried again, and is recorded then. */
bool order_link_send_cancel(struct order_link *link, const struct order *cancel)
{
    bool is_sent = link->protocol->send(link->session, cancel, (struct span){0});
    if (is_sent && link->audit)
        audit_request(link->audit, cancel, hp_clock_wall_ns(link->clock), false);
    return is_sent;
}

static enum sending send_order(struct order_link *link, const struct order *order)
{
    unsigned char cause[CAUSE_BYTES];
    struct span note = {cause, 0};
    if (link->audit && !audit_request(link->audit, order,
                                      hp_clock_to_wall_ns(link->clock, link->stamps.decided_ns),
                                      link->session->is_rehearsing))
        return NOT_JOURNALED;
    if (link->names_causes && order->cause)
        note.size = probe_write_cause(cause, stamps_trace_id(&link->stamps, order->cause));
    if (HP_LIKELY(link->protocol->send(link->session, order, note)))
        return SENT;
    return link->session->tcp->state == HP_TCP_OPEN ? NOT_SENT : NOT_CONNECTED;
}

static enum sending send_request(struct order_driver *driver, const struct order *order)
{
    struct order_link *link = (struct order_link *)driver;
    bool cancels = order->request == REQUEST_CANCEL;
    enum sending sending =
        HP_LIKELY(!cancels) ? send_order(link, order) : order_link_send_cancel(link, order) ? SENT : NOT_SENT;
    if (!cancels)
        stamps_trace(&link->stamps, link->clock, &link->gateway->tick,
                     sending == SENT ? HP_OUTCOME_COMPLETED : HP_OUTCOME_ERROR);
    /* A full ring counts the refusal, and the report shows it. */
    if (!cancels && sending == SENT)
        (void)!hp_ring_push(link->decisions, order, sizeof *order);
    if (link->inputs)
        record_answer(link, order, sending);
    return sending;
}

static void note_refused(struct order_driver *driver, const struct order *order)
{
    struct order_link *link = (struct order_link *)driver;
    stamps_trace(&link->stamps, link->clock, &link->gateway->tick, HP_OUTCOME_REJECTED);
    if (link->inputs)
        record_answer(link, order, ANSWER_REFUSED);
}

const struct order_driver order_link_driver = {read_clock, send_request, note_refused};

void order_link_rehearse(struct order_link *link, const struct book *book)
{
    struct order order = gateway_rehearse(link->gateway, book);
    link->session->is_rehearsing = true;
    read_clock(&link->driver);
    send_order(link, &order);
    link->session->is_rehearsing = false;
}

/* The exchange counts the answers that fail to come. */
void order_link_answer_probe(void *context, uint64_t number)
{
    struct order_link *link = context;
    unsigned char answer[ANSWER_BYTES];
    link->protocol->send(link->session, NULL,
                         (struct span){answer, probe_write_answer(answer, number)});
}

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
    if (link->audit &&
        !audit_reply(link->audit, reply, hp_clock_to_wall_ns(link->clock, intake->now_ns)))
        order_link_halt(link, intake, HALT_JOURNAL_FULL);
    if (HP_UNLIKELY(reply->kind == REPLY_REJECTED) && link->gateway->was_ready)
        rejects_note(&link->rejects, link->protocol, link->gateway->log, reply);
    intake_put(intake, INPUT_REPLY, 0, reply, sizeof *reply);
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
