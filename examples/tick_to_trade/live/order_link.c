#include "live/order_link.h"
#include "measure/probe.h"

#include <inttypes.h>

#define REPLIES_PER_TURN 64
#define WIND_DOWN_NS (500 * NS_PER_MS)
#define LOG_OUT_NS (100 * NS_PER_MS)

/* A queued order cannot be recalled, and will leave however late. So no more may join it. */
#define STALL_NS (50 * NS_PER_MS)

/* A replay comes faster than the journal is drained, so it waits for room, for up to this long. */
#define JOURNAL_PATIENCE_NS NS_PER_S

/* A first id that follows the time of day is above those of an earlier run, even of orders that
 * were lost on their way. This many a millisecond use half of 32 bits in a day.
 */
#define IDS_PER_MS 24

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

/* A full journal stops no cancel. */
static enum sending send_cancel(struct order_link *link, const struct order *order)
{
    if (link->audit)
        audit_request(link->audit, order, hp_clock_wall_ns(link->clock), false);
    return link->protocol->send(link->session, order, (struct span){0}) ? SENT : NOT_SENT;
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
    return link->protocol->send(link->session, order, note) ? SENT : NOT_SENT;
}

static enum sending send_request(struct order_driver *driver, const struct order *order)
{
    struct order_link *link = (struct order_link *)driver;
    bool cancels = order->request == REQUEST_CANCEL;
    enum sending sending =
        HP_UNLIKELY(cancels) ? send_cancel(link, order) : send_order(link, order);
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

static void halt(struct order_link *link, struct intake *intake, enum halt reason)
{
    if (!link->gateway->halted)
        intake_put(intake, INPUT_HALT, reason, NULL, 0);
}

/* Orders that the journal has and no reply names were lost on their way, and a cancel makes sure.
 * Returns an id above them all.
 */
static uint64_t cancel_lost_orders(struct order_link *link)
{
    const struct audit *audit = link->audit;
    struct gateway *gateway = link->gateway;
    uint64_t count =
        audit->earlier_count < MAX_OPEN_ORDERS ? audit->earlier_count : MAX_OPEN_ORDERS;
    uint64_t lost = 0, next_id = 0;
    for (const uint64_t *id = audit->earlier_ids; id < audit->earlier_ids + count; id++) {
        struct order cancel = {.request = REQUEST_CANCEL, .id = *id};
        memset(cancel.symbol, ' ', SYMBOL_BYTES);
        next_id = *id >= next_id ? *id + 1 : next_id;
        if (*id > gateway->account.highest_id && *id <= gateway->bounds.max_id)
            lost += send_cancel(link, &cancel) == SENT;
    }
    gateway->cancels_sent += lost;
    if (lost)
        HP_LOG(gateway->log, "cancelled %" PRIu64 " orders that the journal has and no reply names",
               lost);
    return next_id;
}

static void choose_first_id(struct order_link *link, struct intake *intake)
{
    uint64_t today_ms = time_of_trading_day_ns(hp_clock_wall_ns(link->clock)) / NS_PER_MS;
    uint64_t by_time = 1 + today_ms * IDS_PER_MS;
    uint64_t by_journal = link->audit ? cancel_lost_orders(link) : 0;
    const struct reply reply = {REPLY_NEXT_ID, .id = by_time > by_journal ? by_time : by_journal};
    intake_put(intake, INPUT_REPLY, 0, &reply, sizeof reply);
}

static void on_reply(struct order_link *link, struct intake *intake, struct reply *reply)
{
    account_describe(&link->gateway->account, reply);
    if (link->audit &&
        !audit_reply(link->audit, reply, hp_clock_to_wall_ns(link->clock, intake->now_ns)))
        halt(link, intake, HALT_JOURNAL_FULL);
    intake_put(intake, INPUT_REPLY, 0, reply, sizeof *reply);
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
        enum session_event event = link->protocol->next(link->session, intake->now_ns, &reply);
        if (HP_LIKELY(event == SESSION_NO_EVENT))
            return;
        if (event == SESSION_REPLY) {
            on_reply(link, intake, &reply);
            continue;
        }
        if (event == SESSION_CAUGHT_UP && !link->gateway->was_ready)
            choose_first_id(link, intake);
        intake_put(intake, INPUT_SESSION, event, NULL, 0);
    }
}

void order_link_keep_up(struct order_link *link, struct intake *intake)
{
    if (__atomic_load_n(link->link_is_down, __ATOMIC_RELAXED))
        halt(link, intake, HALT_LINK_DOWN);
    if (link->session->failure)
        halt(link, intake, HALT_SESSION_FAILED);
    /* Before the first order, only heartbeats and the rig's answers can be waiting. */
    if (!link->protocol->is_backed_up(link->session) || !link->gateway->orders_sent ||
        !link->flowing_ns)
        link->flowing_ns = intake->now_ns;
    else if (intake->now_ns - link->flowing_ns > STALL_NS)
        halt(link, intake, HALT_STALLED);
}

bool order_link_wind_down(struct order_link *link, struct intake *intake)
{
    const struct gateway *gateway = link->gateway;
    uint64_t now_ns = intake->now_ns;
    halt(link, intake, HALT_STOP);
    if (!link->stop_ns)
        link->stop_ns = now_ns + WIND_DOWN_NS;
    if ((gateway->account.open_count || gateway->phase == REPLAYING) && now_ns < link->stop_ns)
        return false;
    link->stop_ns = now_ns < link->stop_ns ? now_ns : link->stop_ns;
    return link->protocol->stop(link->session) || now_ns > link->stop_ns + LOG_OUT_NS;
}
