#include "venues/fix/replies.h"
#include "common/units.h"

#define MAX_SHARES 1000000000

/* A reject's reason has the type of its message, its code, and a hash of its text. */
#define REASON_TYPE_SHIFT 56
#define REASON_CODE_SHIFT 32
#define NO_CODE 0xFFFFFF

/* FNV-1a. */
static uint64_t hash_of(struct span text, bool skips_digits)
{
    uint64_t hash = UINT64_C(0xCBF29CE484222325);
    for (size_t i = 0; i < text.size; i++)
        if (!skips_digits || text.data[i] < '0' || text.data[i] > '9')
            hash = (hash ^ text.data[i]) * UINT64_C(0x100000001B3);
    return hash ^ hash >> 32;
}

/* An id that is a number stays that number, so that the journal shows it. */
static inline uint64_t number_of(struct span id)
{
    uint64_t number;
    bool is_plain =
        id.size && id.size <= 17 && id.data[0] != '0' && fix_read_digits(id, &number) == id.size;
    return is_plain ? number : hash_of(id, false) | UINT64_C(1) << 63;
}

static inline bool read_own_id(struct span text, uint64_t *id)
{
    bool is_of_cancel = text.size == FIX_CANCEL_ID_BYTES && text.data[HEX_BYTES] == 'C';
    return (is_of_cancel || text.size == HEX_BYTES) && hex_read(text.data, id) &&
           (is_of_cancel || *id < FIX_FIRST_FOREIGN_ID);
}

static uint64_t id_of(struct span text)
{
    uint64_t id;
    return read_own_id(text, &id) ? id : FIX_FIRST_FOREIGN_ID | hash_of(text, false) >> 9;
}

static struct fix_pair *pair_for(struct fix_pair *table, size_t count, uint64_t key)
{
    return &table[key % count];
}

static void keep_pair(struct fix_pair *table, size_t count, uint64_t key, uint64_t value)
{
    *pair_for(table, count, key) = (struct fix_pair){key, value};
}

static inline void note_fill(struct fix_reader *reader, const struct reply *reply)
{
    reader->filled[reply->id % FIX_KEPT_ORDER_IDS] = 2 * reply->id + !reply->left_open;
}

void fix_forget(struct fix_reader *reader)
{
    memset(reader->order_ids, 0,
           offsetof(struct fix_reader, foreign_count) - offsetof(struct fix_reader, order_ids));
}

void fix_recall(struct fix_reader *reader, const struct reply *reply)
{
    if (reply->kind == REPLY_FILLED)
        note_fill(reader, reply);
    else if (reply->kind == REPLY_ACCEPTED || reply->kind == REPLY_REPLACED)
        keep_pair(reader->order_ids, FIX_KEPT_ORDER_IDS, reply->order_id, reply->id);
    else if (reply->kind == REPLY_BROKEN || reply->kind == REPLY_CORRECTED)
        keep_pair(reader->corrections, FIX_KEPT_CORRECTIONS, reply->change_id, reply->match);
}

/* When somebody else cancels an order, the report has that request's ClOrdID. */
static inline uint64_t order_named(struct fix_reader *reader, const struct fix_message *message,
                                   bool is_cancel)
{
    uint64_t id;
    if (HP_LIKELY(read_own_id(fix_text(message, FIX_CLIENT_ID), &id)))
        return id;
    if (is_cancel && fix_has(message, FIX_OLD_CLIENT_ID))
        return id_of(fix_text(message, FIX_OLD_CLIENT_ID));
    if (fix_has(message, FIX_CLIENT_ID))
        return id_of(fix_text(message, FIX_CLIENT_ID));
    uint64_t key = number_of(fix_text(message, FIX_ORDER_ID));
    const struct fix_pair *known = pair_for(reader->order_ids, FIX_KEPT_ORDER_IDS, key);
    return known->key == key ? known->value : id_of(fix_text(message, FIX_ORDER_ID));
}

static void remember_foreign(struct fix_reader *reader, const struct fix_message *message,
                             uint64_t id)
{
    struct span text =
        fix_text(message, fix_has(message, FIX_CLIENT_ID) ? FIX_CLIENT_ID : FIX_ORDER_ID);
    if (id < FIX_FIRST_FOREIGN_ID || text.size > sizeof reader->foreign->text)
        return;
    struct fix_foreign *foreign = &reader->foreign[reader->foreign_count++ % FIX_KEPT_FOREIGN];
    foreign->id = id;
    foreign->size = (uint8_t)text.size;
    memcpy(foreign->text, text.data, text.size);
}

struct span fix_foreign_id(const struct fix_reader *reader, uint64_t id)
{
    for (const struct fix_foreign *each = reader->foreign;
         each < reader->foreign + FIX_KEPT_FOREIGN; each++)
        if (each->id == id)
            return (struct span){each->text, each->size};
    return (struct span){0};
}

/* Texts that differ only in their numbers are one reason. */
static void read_reason(struct fix_reader *reader, const struct fix_message *message,
                        struct reply *reply)
{
    struct span text = fix_text(message, FIX_TEXT);
    uint64_t code =
        fix_has(message, FIX_REASON) ? fix_number(message, FIX_REASON) & NO_CODE : NO_CODE;
    reply->reason = (uint64_t)fix_char(message, FIX_TYPE) << REASON_TYPE_SHIFT |
                    code << REASON_CODE_SHIFT | (uint32_t)hash_of(text, true);
    for (size_t i = 0; i < least(reader->reason_count, FIX_KEPT_REASONS); i++)
        if (reader->reasons[i].reason == reply->reason)
            return;
    struct fix_reason *kept = &reader->reasons[least(reader->reason_count++, FIX_KEPT_REASONS - 1)];
    *kept = (struct fix_reason){.reason = reply->reason};
    memcpy(kept->text, text.data, least(text.size, sizeof kept->text - 1));
}

void fix_explain(const struct fix_reader *reader, uint64_t reason, char text[MAX_REASON_BYTES])
{
    uint64_t type = reason >> REASON_TYPE_SHIFT, code = reason >> REASON_CODE_SHIFT & NO_CODE;
    char *at = stpcpy(text, type == '3'   ? "a session reject"
                            : type == 'j' ? "a business reject"
                            : type == '9' ? "a cancel reject"
                                          : "an order reject");
    if (code != NO_CODE)
        at = (char *)fix_put_number((unsigned char *)stpcpy(at, ", code "), code);
    *at = '\0';
    for (const struct fix_reason *each = reader->reasons; each < reader->reasons + FIX_KEPT_REASONS;
         each++)
        if (each->reason == reason && each->text[0])
            stpcpy(stpcpy(at, ": "), each->text);
}

static inline bool read_shares(const struct fix_message *message, enum fix_field field,
                               uint32_t *shares)
{
    uint64_t number;
    bool is_read = fix_read_whole(fix_text(message, field), &number) && number <= MAX_SHARES;
    *shares = is_read ? (uint32_t)number : 0;
    return is_read;
}

/* Sides 1 and 3 are purchases, 2 and 4 long sales, and 5 and 6 short ones. */
static inline bool read_symbol_and_side(const struct fix_message *message, struct reply *reply)
{
    struct span symbol = fix_text(message, FIX_SYMBOL);
    struct span suffix = fix_text(message, FIX_SYMBOL_SUFFIX);
    unsigned char side = fix_char(message, FIX_SIDE);
    if (!symbol.size || symbol.size + !!suffix.size + suffix.size > SYMBOL_BYTES || side < '1' ||
        side > '6')
        return false;
    memset(reply->symbol, ' ', SYMBOL_BYTES);
    for (size_t i = 0; i < symbol.size; i++)
        reply->symbol[i] = (char)symbol.data[i];
    if (HP_UNLIKELY(suffix.size)) {
        reply->symbol[symbol.size] = '.';
        memcpy(reply->symbol + symbol.size + 1, suffix.data, suffix.size);
    }
    reply->side = side == '1' || side == '3' ? BID : ASK;
    return true;
}

static bool may_be_repeat(const struct fix_message *message)
{
    return fix_char(message, FIX_POSSIBLE_RESEND) == 'Y' ||
           fix_char(message, FIX_POSSIBLE_DUPLICATE) == 'Y';
}

/* An acceptance may come after its order's fills. Our own ids rise with each replacement. */
static bool is_old_news(struct fix_reader *reader, const struct fix_message *message,
                        const struct reply *reply)
{
    const struct fix_pair *known = pair_for(reader->order_ids, FIX_KEPT_ORDER_IDS, reply->order_id);
    uint64_t filled = reader->filled[reply->id % FIX_KEPT_ORDER_IDS];
    if (filled / 2 == reply->id && (reply->kind == REPLY_ACCEPTED || filled % 2))
        return true;
    if (known->key != reply->order_id)
        return false;
    if (known->value == reply->id)
        return reply->kind == REPLY_ACCEPTED || fix_char(message, FIX_POSSIBLE_RESEND) == 'Y';
    return may_be_repeat(message) && reply->id < known->value &&
           known->value < FIX_FIRST_FOREIGN_ID;
}

static bool read_terms(struct fix_reader *reader, const struct fix_message *message,
                       struct reply *reply)
{
    reply->is_short = fix_char(message, FIX_SIDE) >= '5';
    reply->order_id = number_of(fix_text(message, FIX_ORDER_ID));
    if (is_old_news(reader, message, reply)) {
        *reply = (struct reply){REPLY_NOTICE, .id = reply->id};
        return true;
    }
    fix_recall(reader, reply);
    remember_foreign(reader, message, reply->id);
    return read_symbol_and_side(message, reply) &&
           read_shares(message, FIX_OPEN_SHARES, &reply->shares) &&
           (!fix_has(message, FIX_PRICE) ||
            fix_read_price(fix_text(message, FIX_PRICE), &reply->price));
}

static inline bool read_trade(const struct fix_message *message, struct reply *reply)
{
    reply->is_maker = fix_char(message, FIX_LIQUIDITY) == '1';
    return read_shares(message, FIX_LAST_SHARES, &reply->shares) &&
           fix_read_price(fix_text(message, FIX_LAST_PRICE), &reply->price);
}

/* A later change may name the fill, or the correction before it. */
static bool read_change(struct fix_reader *reader, const struct fix_message *message,
                        struct reply *reply)
{
    uint64_t named = number_of(fix_text(message, FIX_CHANGED_EXECUTION_ID));
    const struct fix_pair *earlier = pair_for(reader->corrections, FIX_KEPT_CORRECTIONS, named);
    reply->match = earlier->key == named ? earlier->value : named;
    uint64_t key = number_of(fix_text(message, FIX_ORDER_ID));
    const struct fix_pair *latest = pair_for(reader->order_ids, FIX_KEPT_ORDER_IDS, key);
    if (latest->key == key && latest->value > reply->id && latest->value < FIX_FIRST_FOREIGN_ID)
        reply->id = latest->value; /* the order has been replaced since the fill */
    reply->change_id = number_of(fix_text(message, FIX_EXECUTION_ID));
    fix_recall(reader, reply);
    if (fix_char(message, FIX_TYPE) == '8')
        (void)read_shares(message, FIX_OPEN_SHARES, &reply->left_open);
    (void)read_symbol_and_side(message, reply);
    return fix_has(message, FIX_CHANGED_EXECUTION_ID) &&
           (reply->kind == REPLY_BROKEN || read_trade(message, reply));
}

/* In 4.2 a bust or a correction may have the ExecType of a fill, so its other type comes first. */
static enum reply_kind kind_of_report(const struct fix_message *message)
{
    static const uint8_t kinds[256] = {
        ['0'] = REPLY_ACCEPTED, ['5'] = REPLY_REPLACED, ['8'] = REPLY_REJECTED,
        ['1'] = REPLY_FILLED,   ['2'] = REPLY_FILLED,   ['F'] = REPLY_FILLED,
        ['4'] = REPLY_CANCELED, ['C'] = REPLY_CANCELED, ['3'] = REPLY_CANCELED,
        ['D'] = REPLY_RESIZED,  ['H'] = REPLY_BROKEN,   ['G'] = REPLY_CORRECTED,
        [0] = REPLY_UNREADABLE,
    };
    unsigned char transaction = fix_char(message, FIX_TRANSACTION_TYPE);
    return transaction == '1'   ? REPLY_BROKEN
           : transaction == '2' ? REPLY_CORRECTED
           : transaction == '3' ? REPLY_NOTICE
                                : kinds[fix_char(message, FIX_EXECUTION_TYPE)];
}

/* The account knows a fill that comes twice, so this is for the other reports. */
static bool has_come_before(struct fix_reader *reader, const struct fix_message *message,
                            uint64_t id)
{
    uint64_t key =
        number_of(fix_text(message, FIX_EXECUTION_ID)) + id * UINT64_C(0x9E3779B97F4A7C15);
    uint64_t *seen = &reader->reports[(key ^ key >> 32) % FIX_KEPT_REPORTS];
    bool is_repeat = *seen == key && fix_char(message, FIX_POSSIBLE_RESEND) == 'Y';
    *seen = key;
    return is_repeat;
}

static bool read_report(struct fix_reader *reader, const struct fix_message *message,
                        enum reply_kind kind, struct reply *reply)
{
    reply->kind = (uint8_t)kind;
    reply->id = order_named(reader, message, kind == REPLY_CANCELED);
    reply->has_totals = true;
    (void)read_shares(message, FIX_TOTAL_FILLED, &reply->total_filled);
    if (HP_LIKELY(kind == REPLY_FILLED)) {
        reply->may_repeat = fix_char(message, FIX_POSSIBLE_RESEND) == 'Y';
        if (fix_char(message, FIX_STATUS) != '2')
            (void)read_shares(message, FIX_OPEN_SHARES, &reply->left_open);
        note_fill(reader, reply);
        if (HP_UNLIKELY(reply->id >= FIX_FIRST_FOREIGN_ID))
            remember_foreign(reader, message, reply->id);
        reply->match = number_of(fix_text(message, FIX_EXECUTION_ID));
        return fix_has(message, FIX_EXECUTION_ID) && read_symbol_and_side(message, reply) &&
               read_trade(message, reply);
    }
    if (has_come_before(reader, message, reply->id))
        reply->kind = REPLY_NOTICE;
    switch (reply->kind) {
    case REPLY_REPLACED:
        reply->old_id = fix_has(message, FIX_OLD_CLIENT_ID)
                            ? id_of(fix_text(message, FIX_OLD_CLIENT_ID))
                            : reply->id;
        return read_terms(reader, message, reply);
    case REPLY_ACCEPTED:
        return read_terms(reader, message, reply);
    case REPLY_REJECTED:
        read_reason(reader, message, reply);
        return true;
    case REPLY_CANCELED:
        reply->shares = ALL_SHARES;
        return true;
    case REPLY_RESIZED:
        return read_shares(message, FIX_OPEN_SHARES, &reply->shares);
    case REPLY_BROKEN:
    case REPLY_CORRECTED:
        return read_change(reader, message, reply);
    default:
        return true;
    }
}

/* An order that is said to be filled stays open for us until its fills have come. Some brokers call
 * any order rejected whose cancel they reject, so that status counts only with a fitting reason.
 */
static void read_cancel_reject(struct fix_reader *reader, const struct fix_message *message,
                               struct reply *reply)
{
    unsigned char status = fix_char(message, FIX_STATUS);
    bool is_over = status == '4' || status == 'C' || status == '3';
    bool is_unknown = (status == '8' || !status) && fix_number(message, FIX_REASON) == 1;
    bool is_of_cancel = fix_char(message, FIX_RESPONSE_TO) != '2' &&
                        fix_text(message, FIX_CLIENT_ID).size != HEX_BYTES;
    reply->id = order_named(reader, message, is_of_cancel);
    reply->kind = !is_of_cancel ? REPLY_REJECTED
                  : is_over     ? REPLY_CANCELED
                  : is_unknown  ? REPLY_UNKNOWN_ORDER
                                : REPLY_CANCEL_REFUSED;
    if (!is_of_cancel && (is_over || is_unknown))
        reply->old_id = id_of(fix_text(message, FIX_OLD_CLIENT_ID));
    reply->shares = reply->kind == REPLY_CANCELED ? ALL_SHARES : 0;
    if (reply->kind == REPLY_CANCEL_REFUSED)
        reply->is_live = status != '2';
    read_reason(reader, message, reply);
}

static void read_message_reject(struct fix_reader *reader, const struct fix_message *message,
                                struct reply *reply)
{
    uint64_t number = fix_number(message, FIX_REFUSED_NUMBER);
    struct fix_sent sent = reader->sent[number % FIX_KEPT_REQUESTS];
    struct span client_id = fix_text(message, FIX_REFUSED_ID);
    read_reason(reader, message, reply);
    if (read_own_id(client_id, &sent.id))
        sent.is_cancel = client_id.size == FIX_CANCEL_ID_BYTES;
    else if (!number || sent.number != number)
        return;
    reply->id = sent.id;
    reply->kind = sent.is_cancel ? REPLY_CANCEL_REFUSED : REPLY_REJECTED;
}

void fix_read_reply(struct fix_reader *reader, const struct fix_message *message,
                    struct reply *reply)
{
    unsigned char type = fix_char(message, FIX_TYPE);
    bool is_read = true;
    *reply = (struct reply){.kind = REPLY_NOTICE};
    if (HP_LIKELY(type == '8'))
        is_read = read_report(reader, message, kind_of_report(message), reply);
    else if (type == '9')
        read_cancel_reject(reader, message, reply);
    else if (type == '3' || type == 'j')
        read_message_reject(reader, message, reply);
    else if (fix_equals(fix_text(message, FIX_TYPE), "UCC")) /* IEX's bust or correction */
        is_read = read_report(
            reader, message,
            fix_char(message, FIX_TRANSACTION_TYPE) == '2' ? REPLY_CORRECTED : REPLY_BROKEN, reply);
    if (HP_UNLIKELY(!is_read))
        *reply = (struct reply){REPLY_UNREADABLE, .id = reply->id};
    if (HP_UNLIKELY(fix_has(message, FIX_FIRST_SENDING_TIME)) &&
        fix_read_time(fix_text(message, FIX_FIRST_SENDING_TIME), &reply->venue_ns))
        reply->venue_ns *= NS_PER_S;
}
