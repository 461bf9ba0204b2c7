#include "order_entry.h"

#define WIND_DOWN_NS (500 * NS_PER_MS)
#define LOG_OUT_NS (100 * NS_PER_MS)
#define REPLIES_PER_TURN 64

static void act_without_tick(struct order_entry *entry, const struct feed_status *feed,
                             uint64_t now_ns)
{
    entry->gateway.tick = (struct tick){.fresh_ns = feed->fresh_ns,
                                        .received_ns = now_ns,
                                        .is_stale = feed->is_stale,
                                        .is_closed = feed->is_closed};
}

void order_entry_start(struct order_entry *entry, uint64_t now_ns)
{
    if (entry->session.tcp) {
        session_start(&entry->session);
    } else {
        gateway_on_login(&entry->gateway);
        gateway_on_replay_end(&entry->gateway, true);
    }
    act_without_tick(entry, &(struct feed_status){.is_stale = true}, now_ns);
    context_start(&entry->context);
}

bool order_entry_on_datagram(struct order_entry *entry, struct span datagram,
                             const struct feed_status *feed, uint64_t now_ns)
{
    struct soup_packet packet;
    if (entry->session.tcp || !soup_parse(datagram, &packet) || packet.size != datagram.size)
        return false;
    act_without_tick(entry, feed, now_ns);
    if (packet.type == 'S')
        context_on_reply(&entry->context, packet.payload.data, packet.payload.size);
    return true;
}

static void poll_session(struct order_entry *entry, uint64_t now_ns)
{
    struct gateway *gateway = &entry->gateway;
    struct hp_packet stray;
    if (entry->port && hp_port_receive(entry->port, &stray, 1))
        hp_port_release(entry->port, &stray, 1);
    else if (entry->port)
        hp_port_idle(entry->port);

    session_poll(&entry->session, now_ns);
    for (int left = REPLIES_PER_TURN; left; left--) {
        struct span reply;
        enum session_event event = session_next(&entry->session, now_ns, &reply);
        if (HP_LIKELY(event == SESSION_NO_EVENT))
            return;
        if (event == SESSION_MESSAGE)
            context_on_reply(&entry->context, reply.data, reply.size);
        else if (event == SESSION_LOGGED_IN)
            gateway_on_login(gateway);
        else if (event == SESSION_HEARTBEAT || event == SESSION_QUIET)
            gateway_on_replay_end(gateway, event == SESSION_HEARTBEAT);
        else
            gateway_on_cut(gateway, event == SESSION_CUT ? "the order session was cut"
                                                         : "the order session is over");
    }
}

static void check(struct order_entry *entry, const struct feed_status *feed, uint64_t now_ns)
{
    struct gateway *gateway = &entry->gateway;
    bool is_behind = now_ns > feed->fresh_ns + gateway->limits->max_age_ms * NS_PER_MS;
    if ((feed->is_lost || is_behind) && !entry->feed_was_lost)
        gateway_cancel_resting(gateway,
                               is_behind ? "the trader has fallen behind" : "the books are stale");
    entry->feed_was_lost = feed->is_lost || is_behind;
    if (__atomic_load_n(entry->link_is_down, __ATOMIC_RELAXED))
        gateway_halt(gateway, "a link is down");
    if (entry->session.failure)
        gateway_halt(gateway, "the order session failed");
    gateway_poll(gateway, now_ns);
}

void order_entry_poll(struct order_entry *entry, const struct feed_status *feed, uint64_t now_ns)
{
    act_without_tick(entry, feed, now_ns);
    if (entry->session.tcp)
        poll_session(entry, now_ns);
    context_run_timer(&entry->context, now_ns);
    if (HP_UNLIKELY(now_ns >= entry->poll_ns)) {
        entry->poll_ns = now_ns + POLL_PERIOD_NS;
        check(entry, feed, now_ns);
    }
}

bool order_entry_wind_down(struct order_entry *entry, uint64_t now_ns)
{
    gateway_halt(&entry->gateway, STOPPING);
    if (!entry->stop_ns)
        entry->stop_ns = now_ns + WIND_DOWN_NS;
    bool is_settled = !entry->gateway.account.open_count && entry->gateway.phase != REPLAYING &&
                      entry->gateway.phase != ASKING;
    if (!is_settled && now_ns < entry->stop_ns)
        return false;
    entry->stop_ns = now_ns < entry->stop_ns ? now_ns : entry->stop_ns;
    return !entry->session.tcp || session_stop(&entry->session) ||
           now_ns > entry->stop_ns + LOG_OUT_NS;
}
