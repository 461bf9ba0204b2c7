#include "live/earlier.h"
#include "common/cli.h"
#include "live/audit.h"
#include "orders/halts.h"

#include <errno.h>
#include <stdlib.h>

#define MAX_DOUBTED_SHARES 100000000
#define KEPT_NUMBERS 8192

/* The first pass finds the last session, and the second books it in an account of its own. */
struct reading {
    struct earlier *earlier;
    uint64_t today_ns; /* when this trading day began */
    uint64_t record;   /* its number, from 1 */
    uint64_t session_record;
    uint64_t orders, fills, replies; /* since then, as upper bounds */
    struct positions listed;         /* by the latest run */
    bool is_listing, has_ended;
    struct account account;
    uint32_t numbers[KEPT_NUMBERS]; /* of the latest orders' messages, by id */
};

static int take_up_list(struct reading *reading, uint64_t count, struct hp_error *err)
{
    struct earlier *earlier = reading->earlier;
    struct positions *listed = &reading->listed;
    struct positions taken = {0};
    int rc = count <= listed->count ? 0
                                    : hp_error_set(err, -EPROTO, HP_CAUSE_FORMAT, NULL,
                                                   "the journal lacks part of a list of positions");
    for (size_t i = listed->count - count; !rc && i < listed->count; i++) {
        const struct position *before = positions_find(&earlier->opening, listed->items[i].symbol);
        listed->items[i].opening_price = before ? before->opening_price : 0;
        rc = positions_add(&taken, listed->items[i], err);
    }
    positions_sort(&taken);
    free(earlier->opening.items);
    earlier->opening = taken;
    return rc;
}

static int survey_state(struct reading *reading, const struct state_record *state,
                        struct hp_error *err)
{
    struct earlier *earlier = reading->earlier;
    if (state->kind == STATE_POSITION) {
        reading->listed.count *= reading->is_listing;
        return positions_add(&reading->listed, state->position, err);
    }
    if (state->kind == STATE_NUMBERS) {
        bool goes_on = earlier->has_numbers && earlier->numbered_session == state->session;
        uint64_t next_in = goes_on ? earlier->numbers.next_in : 0;
        earlier->has_numbers = true;
        earlier->has_skipped_order = state->count;
        earlier->numbered_session = state->session;
        earlier->numbers = state->numbers;
        earlier->numbers.next_in = state->numbers.next_in ? state->numbers.next_in : next_in;
        return 0;
    }
    if (state->kind == STATE_NEW_SESSION) {
        if (earlier->is_today && reading->fills)
            earlier->left_sessions[earlier->left_count++ % MAX_LEFT_SESSIONS] = earlier->session;
        reading->session_record = reading->record;
        reading->orders = reading->fills = reading->replies = earlier->opening.count = 0;
        earlier->has_session = true;
        earlier->session = state->session;
    }
    earlier->is_today = state->wall_ns >= reading->today_ns;
    struct position *priced = positions_find(&earlier->opening, state->position.symbol);
    if (state->kind == STATE_OPENING_PRICE && priced)
        priced->opening_price = state->position.opening_price;
    bool takes_list = state->kind == STATE_NEW_SESSION || state->kind == STATE_RESTATED;
    if (takes_list || state->kind == STATE_HALTS)
        earlier->halts = state->halts;
    return takes_list ? take_up_list(reading, state->count, err) : 0;
}

static int survey(struct reading *reading, const union audit_record *record, struct hp_error *err)
{
    struct earlier *earlier = reading->earlier;
    const struct request_record *request = &record->request;
    int rc = 0;
    if (is_state_record(record)) {
        rc = survey_state(reading, &record->state, err);
    } else if (is_reply_record(record)) {
        earlier->is_today = record->reply.wall_ns >= reading->today_ns;
        const struct reply *reply = &record->reply.reply;
        reading->orders += reply->kind == REPLY_ACCEPTED || reply->kind == REPLY_FILLED;
        reading->fills += reply->kind == REPLY_FILLED;
        reading->replies++;
        if (reply->session == earlier->numbered_session)
            earlier->numbers.next_in = reply->number + 1;
    } else if (request->request != 'X') {
        reading->orders++;
        if (request->number)
            earlier->numbers.next_out = (uint64_t)request->number + 1;
        if (request->wall_ns >= reading->today_ns && request->id >= earlier->next_id)
            earlier->next_id = request->id + 1;
    }
    reading->is_listing = is_state_record(record) && record->state.kind == STATE_POSITION;
    bool is_state = is_state_record(record);
    if (!is_state || (record->state.kind != STATE_POSITION && record->state.kind != STATE_NUMBERS))
        earlier->has_logged_out = is_state && record->state.kind == STATE_LOGGED_OUT;
    return rc;
}

static void book_request(struct account *account, const struct request_record *request)
{
    const struct order order = {.id = request->id,
                                .shares = request->shares,
                                .price = request->price,
                                .time_in_force_s = request->time_in_force_s,
                                .side = request->side == 'B' ? BID : ASK,
                                .is_short = request->side == 'T'};
    struct open_order *replaced = account_find(account, request->old_id);
    if (request->request == 'U' && replaced)
        account_note_replace(account, replaced, &order);
    struct holding *holding =
        request->request == 'O' ? account_find_or_add(account, request->symbol, NULL) : NULL;
    if (holding && account->open_count < MAX_OPEN_ORDERS)
        account_open(account, holding, NULL, &order);
}

static void book_reply(struct reading *reading, const struct reply *reply)
{
    struct earlier *earlier = reading->earlier;
    struct fate fate;
    uint64_t unheard_shares = reading->account.unheard_shares;
    earlier->has_unbooked_reply |=
        account_book(&reading->account, reply, &fate) >= BOOKED_OVERFILL ||
        reply->kind == REPLY_UNREADABLE || reading->account.unheard_shares > unheard_shares;
    earlier->lacks_replies |= !earlier->kept_replies && reply->number != earlier->replies + 1;
    if (earlier->kept_replies && earlier->kept_count < reading->replies)
        earlier->kept_replies[earlier->kept_count++] = *reply;
    earlier->first_reply = reply->number == 1 ? *reply : earlier->first_reply;
    earlier->replies = reply->number;
    reading->has_ended |= reply->kind == REPLY_DAY_OVER;
}

static int book(struct reading *reading, const union audit_record *record, struct hp_error *err)
{
    (void)err;
    if (reading->record <= reading->session_record)
        return 0;
    if (is_reply_record(record)) {
        book_reply(reading, &record->reply.reply);
    } else if (!is_state_record(record)) {
        book_request(&reading->account, &record->request);
        if (record->request.number)
            reading->numbers[record->request.id % KEPT_NUMBERS] = record->request.number;
        reading->has_ended &= record->request.request == 'X';
    } else if (record->state.kind == STATE_CAUGHT_UP) {
        reading->earlier->has_caught_up = true;
        FOR_EACH_OPEN_ORDER(order, &reading->account) {
            account_give_up(&reading->account, order, &(struct fate){0});
        }
    } else if (record->state.kind == STATE_MARK) {
        const struct position *marked = &record->state.position;
        struct holding *holding = account_find_or_add(&reading->account, marked->symbol, NULL);
        if (holding)
            ledger_mark(&reading->account.ledger, holding, NULL, marked->opening_price);
    } else if (record->state.kind == STATE_HALTS || record->state.kind == STATE_RESTATED) {
        reading->earlier->has_unbooked_reply = false; /* the record's halts say whether it counts */
    } else {
        reading->has_ended |= record->state.kind == STATE_ENDED;
    }
    return 0;
}

static int pass_over(struct reading *reading, const char *path,
                     int (*take)(struct reading *, const union audit_record *, struct hp_error *),
                     struct hp_error *err)
{
    struct hp_journal_reader reader = {0};
    union audit_record record = {0};
    int rc = hp_journal_reader_open(&reader, path, err);
    for (reading->record = 1; !rc && (rc = audit_read(&reader, path, &record, err)) > 0;
         reading->record++)
        rc = take(reading, &record, err);
    hp_journal_reader_close(&reader);
    return rc;
}

static void add_cancel(struct reading *reading, const struct open_order *order, uint64_t id,
                       bool is_answered)
{
    struct earlier *earlier = reading->earlier;
    struct order *cancel = &earlier->cancels[earlier->cancel_count++];
    *cancel = (struct order){.request = REQUEST_CANCEL,
                             .id = id,
                             .cause = is_answered ? 0 : reading->numbers[id % KEPT_NUMBERS],
                             .shares = order->shares,
                             .price = order->price,
                             .filled = order->filled,
                             .side = order->side,
                             .is_short = order->is_short};
    memcpy(cancel->symbol, order->holding->symbol, SYMBOL_BYTES);
    if (!is_answered && id > earlier->unanswered_id)
        earlier->unanswered_id = id;
}

/* Unless the venue ended the session, an order that is still open may have filled unheard. */
static int list_cancels(struct reading *reading, struct hp_error *err)
{
    struct earlier *earlier = reading->earlier;
    struct account *account = &reading->account;
    earlier->cancels = calloc(2 * (size_t)account->open_count + 1, sizeof *earlier->cancels);
    if (!earlier->cancels)
        return file_error(err, "keep", "the journal's open orders");
    FOR_EACH_OPEN_ORDER(order, account) {
        add_cancel(reading, order, order->id, order->is_accepted);
        if (order->next_id)
            add_cancel(reading, order, order->next_id, false);
        if (reading->has_ended)
            account_uncount(account, order);
    }
    return 0;
}

static struct position closing_position(const struct holding *holding)
{
    struct position position = {.shares = holding->position, .cost = holding->cost};
    memcpy(position.symbol, holding->symbol, SYMBOL_BYTES);
    for (enum side side = BID; side <= ASK; side++) {
        uint64_t shares = holding->open[side];
        uint32_t price = shares ? (uint32_t)(holding->open_value[side] / shares) : 0;
        position.doubts[side] = (uint32_t)least(shares, MAX_DOUBTED_SHARES);
        position.doubt_price = price > position.doubt_price ? price : position.doubt_price;
    }
    return position;
}

static int list_closing(struct reading *reading, struct hp_error *err)
{
    struct earlier *earlier = reading->earlier;
    int rc = 0;
    for (uint32_t i = 0; !rc && i < reading->account.holding_count; i++) {
        const struct holding *holding = &reading->account.holdings[i];
        struct position position = closing_position(holding);
        bool is_doubted = position.doubts[BID] || position.doubts[ASK];
        earlier->doubted_symbols += is_doubted;
        rc = position.shares || is_doubted ? positions_add(&earlier->closing, position, err) : 0;
        position.opening_price = holding->awaits_opening_price ? 0 : holding->mark;
        if (!rc && position.shares && position.opening_price)
            rc = positions_add(&earlier->marks, position, err);
    }
    positions_sort(&earlier->closing);
    return rc;
}

static int book_session(struct reading *reading, const char *path, struct hp_error *err)
{
    const struct positions *opening = &reading->earlier->opening;
    const struct hp_arena_opts memory = {.allow = HP_ALLOW_UNLOCKED | HP_ALLOW_SMALLER_PAGES};
    size_t symbols =
        1 + opening->count + (reading->orders < MAX_POSITIONS ? reading->orders : MAX_POSITIONS);
    struct earlier *earlier = reading->earlier;
    if (earlier->has_numbers && earlier->numbered_session == earlier->session &&
        !(earlier->kept_replies = calloc(reading->replies + 1, sizeof *earlier->kept_replies)))
        return file_error(err, "keep", "the journal's replies");
    struct hp_arena arena = {0};
    int rc = hp_arena_create(&arena, account_footprint(symbols, reading->fills), &memory, err);
    if (!rc)
        rc = account_init(&reading->account, &arena, symbols, reading->fills, err);
    for (size_t i = 0; !rc && i < opening->count; i++) {
        struct holding *holding =
            account_find_or_add(&reading->account, opening->items[i].symbol, NULL);
        if (holding)
            ledger_carry(&reading->account.ledger, holding, &opening->items[i]);
    }
    if (!rc)
        rc = pass_over(reading, path, book, err);
    if (!rc)
        rc = list_cancels(reading, err);
    if (!rc)
        rc = list_closing(reading, err);
    hp_arena_destroy(&arena);
    return rc;
}

int earlier_read(struct earlier *earlier, const char *path, uint64_t wall_ns, struct hp_error *err)
{
    struct reading reading = {earlier, wall_ns - time_of_trading_day_ns(wall_ns), .record = 0};
    *earlier = (struct earlier){0};
    int rc = pass_over(&reading, path, survey, err);
    free(reading.listed.items);
    return rc || !earlier->has_session ? rc : book_session(&reading, path, err);
}

void earlier_free(struct earlier *earlier)
{
    free(earlier->opening.items);
    free(earlier->closing.items);
    free(earlier->marks.items);
    free(earlier->cancels);
    free(earlier->kept_replies);
    *earlier = (struct earlier){0};
}

int earlier_print_positions(const char *path, FILE *out, struct hp_error *err)
{
    struct earlier earlier;
    int rc = earlier_read(&earlier, path, NS_PER_DAY, err);
    if (!rc && !earlier.has_session)
        rc = hp_error_set(err, -ENODATA, HP_CAUSE_FORMAT, NULL,
                          "%s records no session with its positions", path);
    if (!rc)
        positions_write(&earlier.closing, out);
    if (!rc && (earlier.lacks_replies || earlier.has_unbooked_reply || earlier.doubted_symbols ||
                earlier.halts & HALT_BIT(HALT_POSITIONS)))
        rc = hp_error_set(err, -ENODATA, HP_CAUSE_FORMAT, "check them with your broker",
                          "these positions are in doubt, since the journal may lack some fills");
    earlier_free(&earlier);
    return rc;
}
