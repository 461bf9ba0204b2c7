#include "engine/order_entry.h"
#include "common/units.h"

static const char *const halt_reasons[HALT_KINDS] = {
    [HALT_STOP] = STOPPING,
    [HALT_KILL] = "the kill switch was set",
    [HALT_LINK_DOWN] = "a link is down",
    [HALT_STALLED] = "sends have stalled",
    [HALT_SESSION_FAILED] = "the order session failed",
    [HALT_JOURNAL_FULL] = "the journal is full",
};

void order_entry_on_event(void *listener, const struct market_event *event, const struct tick *tick)
{
    struct order_entry *entry = listener;
    entry->gateway.tick = *tick;
    context_on_event(&entry->context, event);
}

static void on_session(struct gateway *gateway, enum session_event event)
{
    if (event == SESSION_LOGGED_IN)
        gateway_on_login(gateway);
    else if (event == SESSION_CAUGHT_UP)
        gateway_on_caught_up(gateway);
    else
        gateway_on_cut(gateway, event == SESSION_CUT ? "the order session was cut"
                                                     : "the order session is over");
}

static bool on_time(struct order_entry *entry, const struct input *input, bool feed_is_lost)
{
    struct gateway *gateway = &entry->gateway;
    bool is_behind = input->now_ns > input->fresh_ns + gateway->limits->max_age_ms * NS_PER_MS;
    bool has_turned = (feed_is_lost || is_behind) != entry->feed_was_lost;
    entry->feed_was_lost ^= has_turned;
    if (HP_UNLIKELY(has_turned) && entry->feed_was_lost)
        gateway_cancel_resting(gateway,
                               is_behind ? "the trader has fallen behind" : "the books are stale");
    bool has_run_timer = context_run_timer(&entry->context, input->now_ns);
    return gateway_poll(gateway, input->now_ns) || has_run_timer || has_turned;
}

bool order_entry_take(struct order_entry *entry, const struct input *input, struct feed_status feed)
{
    struct gateway *gateway = &entry->gateway;
    struct reply reply;
    gateway->tick = (struct tick){0, input->now_ns, input->fresh_ns, feed.is_stale,
                                  .is_closed = feed.is_closed};
    if (HP_LIKELY(input->kind == INPUT_TIME))
        return on_time(entry, input, feed.is_lost);
    if (input->kind == INPUT_REPLY)
        context_on_reply(&entry->context, memcpy(&reply, input->bytes.data, sizeof reply));
    else if (input->kind == INPUT_SESSION)
        on_session(gateway, input->detail);
    else if (input->kind == INPUT_SETTINGS)
        memcpy(&entry->settings, input->bytes.data, sizeof entry->settings);
    else if (input->kind == INPUT_HALT)
        gateway_halt(gateway, halt_reasons[input->detail]);
    else if (input->kind == INPUT_START)
        context_start(&entry->context);
    return true;
}
