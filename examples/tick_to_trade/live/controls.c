/* The order link's watch over its session, and its part in halting, resuming and stopping. */
#include "live/order_link.h"

/* A queued order cannot be recalled, and will leave however late. So no more may join it. */
#define STALL_NS (50 * NS_PER_MS)

/* How long a stop waits for the replies to its cancels, and how long if it must log in first. */
#define WIND_DOWN_NS (2 * NS_PER_S)
#define LONGEST_WIND_DOWN_NS (5 * NS_PER_S)
#define LOG_OUT_NS (100 * NS_PER_MS)

/* A journal that has missed a reply records no more of them, so that cause never goes. */
void order_link_resume(struct order_link *link, struct intake *intake)
{
    bool journal_is_full =
        link->audit && (link->audit->lacks_a_reply || !audit_has_room(link->audit));
    const uint32_t remaining =
        (__atomic_load_n(link->kill_switch, __ATOMIC_RELAXED) ? HALT_BIT(HALT_KILL) : 0) |
        (__atomic_load_n(link->link_is_down, __ATOMIC_RELAXED) ? HALT_BIT(HALT_LINK_DOWN) : 0) |
        (journal_is_full ? HALT_BIT(HALT_JOURNAL_FULL) : 0);
    intake_put(intake, INPUT_RESUME, 0, &remaining, sizeof remaining);
}

/* Before the first order, only heartbeats and the rig's answers can be waiting. */
static void watch_for_stall(struct order_link *link, struct intake *intake)
{
    const struct gateway *gateway = link->gateway;
    if (!link->protocol->is_backed_up(link->session) || !gateway->orders_sent || !link->flowing_ns)
        link->flowing_ns = intake->now_ns;
    bool is_stalled = intake->now_ns - link->flowing_ns > STALL_NS;
    if (HP_UNLIKELY(is_stalled != gateway->is_stalled))
        intake_put(intake, INPUT_SESSION, is_stalled ? SESSION_STALLED : SESSION_FLOWING, NULL, 0);
}

void order_link_keep_up(struct order_link *link, struct intake *intake)
{
    if (__atomic_load_n(link->link_is_down, __ATOMIC_RELAXED))
        order_link_halt(link, intake, HALT_LINK_DOWN);
    watch_for_stall(link, intake);
    recovery_keep_up(link, intake);
    if (intake->now_ns > link->rejects.said_ns + NS_PER_S) {
        link->rejects.said_ns = intake->now_ns;
        rejects_say_repeats(&link->rejects, link->protocol, link->session);
    }
}

static bool has_reason_to_wait(const struct order_link *link, uint64_t now_ns)
{
    const struct gateway *gateway = link->gateway;
    bool may_be_live =
        gateway->account.open_count || gateway->phase == REPLAYING ||
        (!gateway->was_ready && link->session->must_log_in && link->recovery.earlier.cancel_count);
    uint64_t since_ns =
        link->recovery.login_ns > link->stop_ns ? link->recovery.login_ns : link->stop_ns;
    return may_be_live && !(gateway->halts & HALT_BIT(HALT_SESSION_OVER)) &&
           now_ns < link->stop_ns + LONGEST_WIND_DOWN_NS &&
           (gateway->phase == OFFLINE || now_ns < since_ns + WIND_DOWN_NS);
}

bool order_link_wind_down(struct order_link *link, struct intake *intake)
{
    const struct gateway *gateway = link->gateway;
    uint64_t now_ns = intake->now_ns;
    order_link_halt(link, intake, HALT_STOP);
    link->stop_ns = link->stop_ns ? link->stop_ns : now_ns;
    if (!link->logout_ns && has_reason_to_wait(link, now_ns))
        return false;
    if (!link->logout_ns) {
        link->logout_ns = now_ns;
        link->was_cut_at_end =
            gateway->phase <= REPLAYING && !(gateway->halts & HALT_BIT(HALT_SESSION_OVER));
        recovery_finish(link, intake);
        rejects_say_repeats(&link->rejects, link->protocol, link->session);
    }
    return link->protocol->stop(link->session) || now_ns > link->logout_ns + LOG_OUT_NS;
}
