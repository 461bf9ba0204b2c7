/* The gateway's side of the order session: logins, cuts, stalls and silence. */
#include "orders/gateway.h"

#include <inttypes.h>

/* After a login, trading waits this long at most for the old orders to be cancelled. Any that are
 * still open then go on counting towards the limits.
 */
#define SETTLE_NS (2 * NS_PER_S)

#define CUTS_WINDOW_NS (600 * NS_PER_S)

/* The last connection may have lost cancels. */
void gateway_on_login(struct gateway *gateway)
{
    gateway->phase = REPLAYING;
    gateway->waiting_ns = gateway->tick.now_ns;
    gateway->heard_ns = gateway->bounds.beats_each_second ? gateway->tick.now_ns : 0;
    FOR_EACH_OPEN_ORDER(open, &gateway->account) {
        account_note_cancel(&gateway->account, open, false);
    }
    gateway_cancel_all(gateway);
}

/* There is no telling how recent an earlier run's requests are, so they count as just sent. */
static void note_first_replay(struct gateway *gateway)
{
    const struct account *account = &gateway->account;
    uint64_t earlier = account->accepts + account->replaces + account->rejects + account->cancels;
    gateway->was_ready = true;
    gateway->next_id += !gateway->next_id; /* 0 names no order */
    rate_count(&gateway->rate, gateway->tick.now_ns, (uint32_t)earlier);
    if (earlier)
        HP_LOG_INFO(gateway->log,
                    "recovered %" PRIu64 " shares bought and %" PRIu64
                    " sold; %u orders are still open",
                    account->shares_bought, account->shares_sold, account->open_count);
}

void gateway_on_caught_up(struct gateway *gateway)
{
    gateway->phase = CANCELLING;
    gateway->settle_ns = gateway->tick.now_ns + SETTLE_NS;
    gateway_cancel_all(gateway);
    if (!gateway->was_ready)
        note_first_replay(gateway);
    else if (!gateway->halts)
        HP_LOG_WARN(gateway->log, "caught up; trading resumes once the old orders are cancelled");
    gateway_check_loss(gateway);
    gateway_settle(gateway);
}

static void count_cut(struct gateway *gateway)
{
    if (!gateway->was_ready)
        return;
    uint64_t *oldest_ns = &gateway->cuts_ns[gateway->cut_count++ % TOLERATED_CUTS];
    if (gateway->cut_count > TOLERATED_CUTS && gateway->tick.now_ns - *oldest_ns < CUTS_WINDOW_NS) {
        gateway->cut_count = 0;
        gateway_halt(gateway, HALT_CUTS);
    }
    *oldest_ns = gateway->tick.now_ns;
}

void gateway_on_cut(struct gateway *gateway)
{
    gateway->phase = OFFLINE;
    if (!gateway->is_stalled)
        count_cut(gateway);
    gateway->is_stalled = false;
}

void gateway_on_stall(struct gateway *gateway, bool is_stalled)
{
    gateway->is_stalled = is_stalled;
    if (is_stalled)
        count_cut(gateway);
}

static void note_silence(struct gateway *gateway)
{
    const char *reason = gateway->is_stalled ? "sends have stalled" : "the venue is not answering";
    HP_LOG_ERROR(gateway->log,
                 "no new order leaves: %s; %u are unanswered, which SIGUSR2 would give up as lost",
                 reason, gateway->account.unanswered);
    gateway_cancel_resting(gateway, reason);
}

bool gateway_poll(struct gateway *gateway)
{
    uint64_t now_ns = gateway->tick.now_ns;
    rate_at(&gateway->rate, now_ns); /* so that an order seldom has to move the window */
    bool has_changed = gateway_settle(gateway);
    has_changed |= gateway_check_loss(gateway);
    bool is_silent = gateway->phase == READY && gateway_venue_is_silent(gateway, now_ns);
    if (HP_UNLIKELY(is_silent != gateway->was_silent)) {
        has_changed = true;
        gateway->was_silent = is_silent;
        if (is_silent)
            note_silence(gateway);
        else if (gateway->phase == READY)
            HP_LOG_WARN(gateway->log, "new orders may leave again");
    }
    if (HP_LIKELY(now_ns < gateway_next_sweep_ns(gateway)))
        return has_changed;
    gateway_sweep(gateway);
    return true;
}
