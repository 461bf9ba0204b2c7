/* The gateway's side towards the venue's replies: booking them, and recovering from their replay.
 */
#include "common/units.h"
#include "orders/gateway.h"

#include <inttypes.h>

/* A first id that follows the time of day is above those of an earlier run, even of orders that
 * were lost on their way. This many a millisecond use half of 32 bits in a day.
 */
#define IDS_PER_MS 24

static void raise_next_id(struct gateway *gateway, uint64_t id)
{
    gateway->next_id = id > gateway->next_id ? id : gateway->next_id;
}

/* No reply names these, so they are lost. A cancel makes sure. */
static void settle_orders_in_flight(struct gateway *gateway)
{
    const struct audit *audit = gateway->audit;
    uint64_t count =
        audit->earlier_count < MAX_OPEN_ORDERS ? audit->earlier_count : MAX_OPEN_ORDERS;
    uint64_t lost = 0;
    for (const uint64_t *id = audit->earlier_ids; id < audit->earlier_ids + count; id++) {
        raise_next_id(gateway, *id + 1);
        if (*id > gateway->account.highest_id && *id <= gateway->codec->max_id)
            lost += gateway_send_cancel(gateway, *id, "        ");
    }
    if (lost)
        HP_LOG(gateway->log, "cancelled %" PRIu64 " orders that the journal has and no reply names",
               lost);
}

static void become_ready(struct gateway *gateway)
{
    struct account *account = &gateway->account;
    account_forget_unanswered(account);
    gateway->phase = READY;
    gateway->sweep_ns = account->open_count ? 1 : 0;
    if (gateway->was_ready)
        return;
    gateway->was_ready = true;
    gateway->recovered_orders = account->open_count;
    uint64_t today_ms = (hp_clock_wall_ns(gateway->clock) - DAY_START_NS) % DAY_NS / NS_PER_MS;
    raise_next_id(gateway, 1 + today_ms * IDS_PER_MS);
    raise_next_id(gateway, account->highest_id + 1);
    if (gateway->audit)
        settle_orders_in_flight(gateway);

    /* There is no telling how recent the earlier run's orders are, so they count as just sent. */
    uint64_t earlier = account->accepts + account->replaces + account->rejects;
    rate_at(&gateway->rate, hp_clock_now_ns(gateway->clock));
    gateway->rate.recent += gateway->rate.in_tenth[gateway->rate.at] = (uint32_t)earlier;
    if (earlier)
        HP_LOG(gateway->log,
               "recovered %" PRIu64 " shares bought and %" PRIu64
               " sold; cancelling %u open orders",
               account->shares_bought, account->shares_sold, account->open_count);
}

void gateway_on_login(struct gateway *gateway)
{
    gateway->phase = REPLAYING;
}

/* The replay holds the answers to earlier runs' queries too, so ours waits for its end. */
void gateway_on_replay_end(struct gateway *gateway, bool is_sure)
{
    const struct codec *codec = gateway->codec;
    if (gateway->phase != REPLAYING)
        return;
    if (!codec->write_query || gateway->is_lossy) {
        if (is_sure)
            become_ready(gateway);
        return;
    }
    unsigned char *bytes = hp_port_reserve(gateway->port);
    if (bytes && hp_port_commit(gateway->port, 0, codec->write_query(bytes)) <= HP_SEND_QUEUED)
        gateway->phase = ASKING;
}

/* Before the first replay has ended, nothing has been sent that a cut could lose. */
void gateway_on_cut(struct gateway *gateway, const char *reason)
{
    gateway->phase = OFFLINE;
    if (gateway->was_ready)
        gateway_halt(gateway, reason);
}

static void halt_for_reply(struct gateway *gateway, const unsigned char *bytes, size_t size,
                           const char *reason)
{
    if (!gateway->unknown_replies++)
        HP_LOG(gateway->log, "a reply of type %c and %zu bytes: %s", size ? bytes[0] : '?', size,
               reason);
    gateway_halt(gateway, reason);
    gateway->sweep_ns = 1;
}

bool gateway_on_reply(struct gateway *gateway, const unsigned char *bytes, size_t size,
                      struct fate *fate)
{
    struct reply reply;
    if (HP_UNLIKELY(!gateway->codec->read_reply(bytes, size, &reply))) {
        halt_for_reply(gateway, bytes, size, "a reply was not understood");
        return false;
    }
    gateway->day_is_over |= reply.kind == REPLY_DAY_OVER;
    if (HP_UNLIKELY(reply.kind == REPLY_NEXT_ID)) {
        raise_next_id(gateway, reply.id);
        if (gateway->phase == ASKING)
            become_ready(gateway);
    }

    enum booking booking = account_book(&gateway->account, &reply, fate);
    if (HP_UNLIKELY(booking == NOT_BOOKED))
        halt_for_reply(gateway, bytes, size, "a reply names an unknown order or fill");
    else if (HP_UNLIKELY(booking == BOOKED_OVERFILL))
        halt_for_reply(gateway, bytes, size, "an order was filled beyond its size");
    else if (HP_UNLIKELY(booking == BOOKED_FOREIGN) && gateway->was_ready)
        halt_for_reply(gateway, bytes, size, "the account has an order that is not ours");
    return booking == BOOKED;
}
