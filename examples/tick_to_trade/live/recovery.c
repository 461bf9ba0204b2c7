#include "live/order_link.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

/* A first id that follows the time of day is above those of an earlier run, even of orders that
 * were lost on their way. This many a millisecond use half of 32 bits in a day.
 */
#define IDS_PER_MS 24

#define MARKS_PER_UPKEEP 8
#define SLOW_REPLAY_NS (3 * NS_PER_S)
#define MAX_LOGGED_SYMBOLS 10

static const struct positions *positions_if_new(const struct recovery *recovery)
{
    return recovery->has_stated ? &recovery->stated : &recovery->earlier.closing;
}

/* The list goes in now, so that the hot thread needs only one record to take it up. */
static int write_list(struct order_link *link, struct hp_error *err)
{
    const struct positions *positions = positions_if_new(&link->recovery);
    int rc = 0;
    for (size_t i = 0; !rc && i < positions->count;) {
        const struct state_record record = {.kind = STATE_POSITION,
                                            .position = positions->items[i]};
        if (audit_state(link->audit, record, hp_clock_wall_ns(link->clock)))
            i++;
        else
            rc = hp_journal_drain(&link->audit->journal, err);
    }
    return rc || !positions->count ? rc : hp_journal_drain(&link->audit->journal, err);
}

/* With a full journal the session goes on, so that orders can still be cancelled. */
static void keep_numbers(void *keeper)
{
    struct order_link *link = keeper;
    struct state_record record = {.kind = STATE_NUMBERS,
                                  .numbers = link->session->numbers,
                                  .session = link->session->name_hash,
                                  .count = link->session->has_skipped_order};
    if (!link->audit)
        return;
    record.numbers.next_in *= !link->audit->lacks_a_reply; /* so that it is asked for again */
    audit_state(link->audit, record, hp_clock_wall_ns(link->clock));
}

static void prepare_session(struct order_link *link)
{
    const struct earlier *earlier = &link->recovery.earlier;
    struct session *session = link->session;
    session->must_log_in = earlier->is_today && (earlier->cancel_count || !earlier->has_logged_out);
    session->is_new_day = !earlier->is_today;
    session->keep_numbers = keep_numbers;
    session->keeper = link;
    if (link->protocol->replays || earlier->numbered_session != session->name_hash)
        return;
    session->numbers = earlier->numbers;
    session->has_skipped_order = earlier->has_skipped_order;
    session->was_in_step = earlier->has_caught_up;
    for (size_t i = 0; earlier->is_today && i < earlier->kept_count; i++)
        link->protocol->recall(session, &earlier->kept_replies[i]);
    for (size_t i = 0; earlier->is_today && i < earlier->cancel_count; i++)
        if (earlier->cancels[i].cause)
            link->protocol->recall_order(session, earlier->cancels[i].id,
                                         earlier->cancels[i].cause);
}

int recovery_open(struct order_link *link, const char *journal_path, const char *positions_path,
                  uint64_t max_symbols, struct hp_error *err)
{
    struct recovery *recovery = &link->recovery;
    recovery->has_stated = positions_path;
    int rc = positions_path ? positions_read(&recovery->stated, positions_path, err) : 0;
    if (!rc && journal_path)
        rc = earlier_read(&recovery->earlier, journal_path, hp_clock_wall_ns(link->clock), err);
    if (!rc && positions_if_new(recovery)->count > max_symbols)
        rc = hp_error_set(err, -E2BIG, HP_CAUSE_ARGUMENT, "raise --max-symbols",
                          "there are positions in %zu symbols", positions_if_new(recovery)->count);
    prepare_session(link);
    return rc || !journal_path ? rc : write_list(link, err);
}

void recovery_close(struct recovery *recovery)
{
    earlier_free(&recovery->earlier);
    free(recovery->stated.items);
    recovery->stated = (struct positions){0};
}

static bool write_state(struct order_link *link, struct intake *intake, struct state_record record)
{
    record.session = link->session->name_hash;
    if (!link->audit || audit_state(link->audit, record, hp_clock_wall_ns(link->clock)))
        return true;
    order_link_halt(link, intake, HALT_JOURNAL_FULL);
    return false;
}

/* A --positions file that was left over from another day would otherwise go unnoticed. */
static void say_differences(struct hp_log *log, const struct positions *stated,
                            const struct positions *journaled)
{
    size_t count = 0;
    for (size_t i = 0; i < stated->count + journaled->count; i++) {
        const char *symbol =
            (i < stated->count ? &stated->items[i] : &journaled->items[i - stated->count])->symbol;
        const struct position *theirs = positions_find(stated, symbol);
        const struct position *ours = positions_find(journaled, symbol);
        bool differs = i < stated->count ? !ours || ours->shares != theirs->shares : !theirs;
        if (differs && count++ < MAX_LOGGED_SYMBOLS)
            HP_LOG_WARN(log, "%.8s: --positions has %" PRId64 " shares, and the journal %" PRId64,
                        symbol, theirs ? theirs->shares : 0, ours ? ours->shares : 0);
    }
    if (count)
        HP_LOG_WARN(log, "--positions overrides the journal in %zu symbols", count);
}

static void say_positions(struct hp_log *log, const struct positions *positions)
{
    size_t costless = 0, doubted = 0;
    for (size_t i = 0; i < positions->count; i++) {
        const struct position *position = &positions->items[i];
        if (position->shares && !position->cost && costless++ < MAX_LOGGED_SYMBOLS)
            HP_LOG_WARN(log,
                        "the position in %.8s has no cost, so it has no value for gross_dollars "
                        "until the feed gives it a price",
                        position->symbol);
        if ((position->doubts[BID] || position->doubts[ASK]) && doubted++ < MAX_LOGGED_SYMBOLS)
            HP_LOG_ERROR(log, "%.8s: an earlier session may have bought %u more shares, or sold %u",
                         position->symbol, position->doubts[BID], position->doubts[ASK]);
    }
    if (doubted)
        HP_LOG_ERROR(log,
                     "in %zu symbols, orders were live when the journal last heard of them; they "
                     "count against the limits until --positions states the positions",
                     doubted);
    if (positions->count)
        HP_LOG_INFO(log, "the day began with positions in %zu symbols", positions->count);
}

static void give_positions(struct order_link *link, struct intake *intake, bool is_new)
{
    const struct recovery *recovery = &link->recovery;
    const struct earlier *earlier = &recovery->earlier;
    const struct positions *journaled = is_new ? &earlier->closing : &earlier->opening;
    const struct positions *positions = recovery->has_stated ? &recovery->stated : journaled;
    if (recovery->has_stated && earlier->has_session)
        say_differences(link->gateway->log, positions, journaled);
    say_positions(link->gateway->log, positions);
    for (size_t i = 0; i < positions->count; i++) {
        struct position position = positions->items[i];
        const struct position *before = is_new ? NULL : positions_find(journaled, position.symbol);
        position.opening_price = before ? before->opening_price : 0;
        intake_put(intake, INPUT_POSITION, 0, &position, sizeof position);
    }
}

/* The venue will replay its fills, which the closing positions have already. */
static bool is_a_session_that_was_left(const struct earlier *earlier, uint32_t session)
{
    for (size_t i = 0; i < least(earlier->left_count, MAX_LEFT_SESSIONS); i++)
        if (earlier->left_sessions[i] == session)
            return session != earlier->session;
    return false;
}

static bool are_same_positions(const struct positions *a, const struct positions *b)
{
    for (size_t i = 0; i < a->count + b->count; i++) {
        const struct position *one = i < a->count ? &a->items[i] : &b->items[i - a->count];
        const struct position *other = positions_find(i < a->count ? b : a, one->symbol);
        if (one->shares != (other ? other->shares : 0))
            return false;
    }
    return true;
}

/* A venue that only resets its numbers may do so at any hour, and that lifts no halt. Nor does a
 * --positions file that says what the journal said already of the start of this day.
 */
static uint32_t halts_at_start(const struct order_link *link, bool is_new)
{
    const struct recovery *recovery = &link->recovery;
    const struct earlier *earlier = &recovery->earlier;
    bool is_reset = earlier->is_today && link->session->has_begun_anew;
    bool is_same_day = !is_new || is_reset;
    bool is_restated = recovery->has_stated &&
                       !(is_same_day && are_same_positions(&recovery->stated, &earlier->opening));
    bool is_in_doubt = earlier->halts & HALT_BIT(HALT_POSITIONS) || earlier->has_unbooked_reply;
    if (is_new)
        is_in_doubt |=
            earlier->lacks_replies || is_a_session_that_was_left(earlier, link->session->name_hash);
    if (is_reset)
        is_in_doubt |=
            earlier->cancel_count ||
            (recovery->has_stated && !are_same_positions(&recovery->stated, &earlier->closing));
    return (is_same_day ? earlier->halts & HALT_BIT(HALT_LOSS) : 0) |
           (is_in_doubt && !is_restated ? HALT_BIT(HALT_POSITIONS) : 0);
}

static void decide(struct order_link *link, struct intake *intake, bool is_new)
{
    struct recovery *recovery = &link->recovery;
    const struct state_record record = {.kind = is_new ? STATE_NEW_SESSION : STATE_RESTATED,
                                        .halts = halts_at_start(link, is_new),
                                        .count = positions_if_new(recovery)->count};
    recovery->is_decided = true;
    recovery->halts = record.halts;
    if (is_new) {
        link->session->known_replies = recovery->earlier.marks.count = 0;
        recovery->earlier.unanswered_id = 0;
    }
    /* Where a session has no name of its own, its orders may outlive it. */
    if (is_new &&
        (link->protocol->replays || recovery->earlier.session != link->session->name_hash))
        recovery->cancels_left = recovery->earlier.cancel_count = 0;
    if (link->audit) {
        link->audit->replies = is_new ? 0 : recovery->earlier.replies;
        link->audit->lacks_a_reply =
            (is_new || recovery->has_stated) && !write_state(link, intake, record);
    }
    give_positions(link, intake, is_new);
    recovery->replies_left = is_new ? 0 : recovery->earlier.kept_count;
    if (record.halts & HALT_BIT(HALT_LOSS))
        order_link_halt(link, intake, HALT_LOSS);
    if (record.halts & HALT_BIT(HALT_POSITIONS)) {
        HP_LOG_ERROR(link->gateway->log, "replies may be missing, or the journal has left this "
                                         "session before; state the positions with "
                                         "--positions, or accept the journal's with SIGUSR2");
        order_link_halt(link, intake, HALT_POSITIONS);
    }
}

/* An id that is not ours has a meaning only once the replay has shown its order. */
static void send_cancels(struct order_link *link, struct intake *intake)
{
    struct recovery *recovery = &link->recovery;
    const struct earlier *earlier = &recovery->earlier;
    for (; recovery->cancels_left; recovery->cancels_left--) {
        const struct order *cancel =
            &earlier->cancels[earlier->cancel_count - recovery->cancels_left];
        if (cancel->id > link->gateway->bounds.max_id)
            continue;
        if (!order_link_send_cancel(link, cancel))
            return;
        intake_put(intake, INPUT_CANCELLED, 0, NULL, 0);
    }
}

static void on_login(struct order_link *link, struct intake *intake)
{
    struct recovery *recovery = &link->recovery;
    const struct earlier *earlier = &recovery->earlier;
    recovery->login_ns = intake->now_ns;
    recovery->has_said_waiting = false;
    if (!recovery->is_decided &&
        (!earlier->has_session || earlier->session != link->session->name_hash))
        decide(link, intake, true);
    if (!recovery->is_decided && !link->protocol->replays)
        decide(link, intake, !earlier->is_today || link->session->has_begun_anew);
    link->session->has_begun_anew = false;
    if (!recovery->is_decided)
        link->session->known_replies = earlier->is_today ? earlier->replies : 0;
    recovery->cancels_left = link->gateway->was_ready ? 0 : earlier->cancel_count;
    if (recovery->cancels_left)
        HP_LOG_WARN(link->gateway->log, "cancelling %zu orders that the journal shows as open",
                    recovery->cancels_left);
    send_cancels(link, intake);
}

static void on_caught_up(struct order_link *link, struct intake *intake)
{
    struct recovery *recovery = &link->recovery;
    if (!recovery->is_decided)
        decide(link, intake, recovery->is_new_by_silence = !recovery->earlier.is_today);
    recovery->earlier.unanswered_id = recovery->cancels_left = 0;
    if (link->audit && !link->audit->lacks_a_reply)
        write_state(link, intake, (struct state_record){.kind = STATE_CAUGHT_UP});
    if (link->gateway->was_ready)
        return;
    for (size_t i = 0; i < recovery->earlier.marks.count; i++)
        intake_put(intake, INPUT_MARK, 0, &recovery->earlier.marks.items[i],
                   sizeof(struct position));
    uint64_t today_ms = time_of_trading_day_ns(hp_clock_wall_ns(link->clock)) / NS_PER_MS;
    const struct reply by_time = {REPLY_NEXT_ID, .id = 1 + today_ms * IDS_PER_MS};
    const struct reply by_journal = {REPLY_NEXT_ID, .id = recovery->earlier.next_id};
    intake_put(intake, INPUT_REPLY, 0, &by_time, sizeof by_time);
    intake_put(intake, INPUT_REPLY, 0, &by_journal, sizeof by_journal);
}

void recovery_on_session(struct order_link *link, struct intake *intake, enum session_event event)
{
    bool has_every_reply = link->audit && !link->audit->lacks_a_reply && link->gateway->was_ready &&
                           link->gateway->phase != REPLAYING && !link->session->failure;
    if (event == SESSION_LOGGED_IN)
        on_login(link, intake);
    else if (event == SESSION_CAUGHT_UP)
        on_caught_up(link, intake);
    else if (event == SESSION_ENDED && has_every_reply)
        write_state(link, intake, (struct state_record){.kind = STATE_ENDED});
    if (link->session->may_lack_replies)
        order_link_halt(link, intake, HALT_POSITIONS);
    link->session->may_lack_replies = false;
}

/* The journal's copy may also have the symbol and side that only the run knew. */
static bool is_same_reply(const struct reply *a, const struct reply *b)
{
    return a->kind == b->kind && a->session == b->session && a->number == b->number &&
           a->id == b->id && a->venue_ns == b->venue_ns && a->shares == b->shares &&
           a->price == b->price;
}

/* The replay also has the cancels of earlier runs, which do not count. */
static bool cancels_left_order(const struct order_link *link, const struct reply *reply)
{
    const struct earlier *earlier = &link->recovery.earlier;
    const struct open_order *order =
        reply->kind == REPLY_CANCELED ? account_find(&link->gateway->account, reply->id) : NULL;
    return order && !order->book && reply->shares >= order->shares &&
           (order->cancel_is_sent || (earlier->cancel_count && reply->number > earlier->replies));
}

/* Positions that were stated for today already show what the venue first sent before today. */
static bool is_in_stated_positions(const struct order_link *link, const struct reply *reply)
{
    if (HP_LIKELY(!link->recovery.has_stated || link->protocol->replays || !reply->venue_ns))
        return false;
    uint64_t wall_ns = hp_clock_wall_ns(link->clock);
    return !link->gateway->was_ready && reply->venue_ns < wall_ns - time_of_trading_day_ns(wall_ns);
}

static bool is_of_last_session(const struct recovery *recovery, const struct reply *reply)
{
    const struct earlier *earlier = &recovery->earlier;
    if (HP_LIKELY(reply->kind != REPLY_FILLED || !reply->may_repeat))
        return false;
    for (size_t i = 0; i < earlier->kept_count; i++) {
        const struct reply *kept = &earlier->kept_replies[i];
        if (kept->kind == REPLY_FILLED && kept->id == reply->id && kept->match == reply->match)
            return true;
    }
    return false;
}

/* The engine goes on trying to cancel an order that it knows, so it is told of one that only the
 * journal knew.
 */
static void adopt_left_order(struct order_link *link, struct intake *intake, uint64_t id)
{
    const struct earlier *earlier = &link->recovery.earlier;
    if (link->gateway->was_ready || account_find_either(&link->gateway->account, id))
        return;
    for (const struct order *order = earlier->cancels;
         order < earlier->cancels + earlier->cancel_count; order++) {
        struct reply accepted = {REPLY_ACCEPTED,
                                 order->side,
                                 .is_short = order->is_short,
                                 .has_totals = true,
                                 .shares = order->shares,
                                 .price = order->price,
                                 .id = id,
                                 .total_filled = order->filled};
        memcpy(accepted.symbol, order->symbol, SYMBOL_BYTES);
        if (order->id == id)
            intake_put(intake, INPUT_REPLY, false, &accepted, sizeof accepted);
    }
}

void recovery_on_reply(struct order_link *link, struct intake *intake, struct reply *reply)
{
    struct recovery *recovery = &link->recovery;
    struct earlier *earlier = &recovery->earlier;
    if (HP_UNLIKELY(!recovery->is_decided))
        decide(link, intake,
               earlier->first_reply.number && reply->number == 1
                   ? !is_same_reply(reply, &earlier->first_reply)
                   : !earlier->is_today);
    else if (HP_UNLIKELY(recovery->is_new_by_silence) &&
             is_same_reply(reply, &earlier->first_reply))
        order_link_halt(link, intake, HALT_POSITIONS); /* its fills would count twice */
    if (HP_UNLIKELY(reply->kind == REPLY_CANCEL_REFUSED) && reply->is_live)
        adopt_left_order(link, intake, reply->id);
    if (is_in_stated_positions(link, reply) || is_of_last_session(recovery, reply))
        *reply = (struct reply){REPLY_NOTICE, .session = reply->session, .number = reply->number};
    if (reply->id == earlier->unanswered_id && !refuses_a_cancel(reply->kind))
        earlier->unanswered_id = 0;
    link->gateway->recovered_orders += cancels_left_order(link, reply);
}

static void write_opening_prices(struct order_link *link, struct intake *intake)
{
    const struct holding *latest = link->gateway->account.ledger.last_priced;
    for (const struct holding *holding = latest; holding != link->recovery.last_priced;
         holding = holding->priced_before) {
        struct state_record record = {.kind = STATE_OPENING_PRICE,
                                      .position.opening_price = holding->opening_price};
        memcpy(record.position.symbol, holding->symbol, SYMBOL_BYTES);
        if (!write_state(link, intake, record))
            return;
    }
    link->recovery.last_priced = latest;
}

/* A restart may find a symbol halted or its book empty, and must still know the loss in it. Between
 * halts and stops, only a move of a thousandth of loss_dollars is worth a record.
 */
static void write_mark(struct order_link *link, struct intake *intake, struct holding *holding,
                       bool is_exact)
{
    double move = (double)price_distance(holding->mark, holding->kept_mark) *
                  (double)llabs(holding->position) / PRICE_PER_DOLLAR;
    if (move <= (is_exact ? 0 : (double)link->gateway->account.limits->loss_dollars / 1000) ||
        holding->awaits_opening_price || !audit_has_room(link->audit))
        return;
    struct state_record record = {.kind = STATE_MARK, .position.opening_price = holding->mark};
    memcpy(record.position.symbol, holding->symbol, SYMBOL_BYTES);
    write_state(link, intake, record);
    holding->kept_mark = holding->mark;
}

/* Goes on through the holdings, by up to that many. It looks at each about once a second. */
static void write_marks(struct order_link *link, struct intake *intake, uint32_t count,
                        bool is_exact)
{
    struct recovery *recovery = &link->recovery;
    struct account *account = &link->gateway->account;
    uint32_t at = is_exact ? 0 : recovery->next_marked;
    if (!link->audit || !link->gateway->was_ready)
        return;
    for (; count && at < account->holding_count; at++, count--) {
        at = at >= account->first_unused && at < account->first_full ? account->first_full : at;
        if (at < account->holding_count && account->holdings[at].position)
            write_mark(link, intake, &account->holdings[at], is_exact);
    }
    recovery->next_marked = at < account->holding_count ? at : 0;
    recovery->marks_ns = recovery->next_marked ? 0 : intake->now_ns + NS_PER_S;
}

static void say_if_waiting(struct order_link *link, uint64_t now_ns)
{
    struct recovery *recovery = &link->recovery;
    if (recovery->has_said_waiting || now_ns < recovery->login_ns + SLOW_REPLAY_NS)
        return;
    recovery->has_said_waiting = true;
    if (recovery->is_decided || !link->session->known_replies)
        HP_LOG_WARN(link->gateway->log,
                    "not trading: the venue has not shown that its replay is over");
    else
        HP_LOG_ERROR(link->gateway->log,
                     "not trading: the venue has not replayed the %" PRIu64
                     " replies that the journal has of this session. If its session is a new one "
                     "under the old name, start with another --journal and with --positions",
                     link->session->known_replies);
}

void recovery_keep_up(struct order_link *link, struct intake *intake)
{
    struct recovery *recovery = &link->recovery;
    const struct gateway *gateway = link->gateway;
    if (HP_UNLIKELY(gateway->phase == REPLAYING)) {
        send_cancels(link, intake);
        say_if_waiting(link, intake->now_ns);
    }
    if (!recovery->is_decided)
        return;
    uint32_t halts = gateway->halts & LASTING_HALTS;
    if (HP_UNLIKELY(halts != recovery->halts) &&
        write_state(link, intake, (struct state_record){.kind = STATE_HALTS, .halts = halts})) {
        recovery->halts = halts;
        write_marks(link, intake, UINT32_MAX, true);
    }
    write_opening_prices(link, intake);
    if (intake->now_ns >= recovery->marks_ns)
        write_marks(link, intake, MARKS_PER_UPKEEP, false);
}

/* The journal also has the requests that the connection did not take, and no reply names those. */
void recovery_finish(struct order_link *link, struct intake *intake)
{
    const struct gateway *gateway = link->gateway;
    const struct positions *held = positions_if_new(&link->recovery);
    for (size_t i = 0; !link->recovery.is_decided && i < held->count; i++) /* for the report */
        intake_put(intake, INPUT_POSITION, 0, &held->items[i], sizeof *held->items);
    recovery_keep_up(link, intake);
    write_marks(link, intake, UINT32_MAX, true);
    if (gateway->phase != READY || !link->audit || link->audit->lacks_a_reply)
        return;
    if (!gateway->account.unanswered && audit_has_room(link->audit))
        write_state(link, intake, (struct state_record){.kind = STATE_CAUGHT_UP});
    if (audit_has_room(link->audit))
        write_state(link, intake, (struct state_record){.kind = STATE_LOGGED_OUT});
}
