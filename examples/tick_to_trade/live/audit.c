#include "live/audit.h"
#include "common/journals.h"

#include <errno.h>

_Static_assert(sizeof(struct request_record) == 64 && sizeof(struct reply_record) == 88 &&
                   sizeof(struct state_record) == 72,
               "the stored format");

int audit_read(struct hp_journal_reader *reader, const char *path, union audit_record *record,
               struct hp_error *err)
{
    struct hp_journal_record found;
    int rc = journal_next(reader, path, &found, err);
    if (rc <= 0)
        return rc;
    memset(record, 0, sizeof *record);
    memcpy(record, found.bytes,
           found.size_bytes < sizeof *record ? found.size_bytes : sizeof *record);
    bool is_reply = is_reply_record(record);
    bool is_request = !memcmp(record->request.magic, REQUEST_MAGIC, sizeof record->request.magic);
    if ((!is_request && !is_reply && !is_state_record(record)) ||
        found.size_bytes < (is_reply     ? sizeof record->reply
                            : is_request ? sizeof record->request
                                         : sizeof record->state))
        return hp_error_set(err, -EPROTO, HP_CAUSE_FORMAT, NULL,
                            "%s is not a trader's journal of requests and replies", path);
    if (record->request.version > AUDIT_VERSION ||
        (is_reply && (record->reply.reply.kind >= REPLY_KINDS || record->reply.reply.side > ASK)))
        return hp_error_set(err, -EPROTO, HP_CAUSE_FORMAT, NULL,
                            "%s has records of a newer version than this program", path);
    return 1;
}

int audit_open(struct audit *audit, const char *path, struct hp_journal_opts opts,
               struct hp_error *err)
{
    *audit = (struct audit){0};
    opts.max_size_bytes = sizeof(union audit_record);
    return hp_journal_open(&audit->journal, path, &opts, err);
}

bool audit_request(struct audit *audit, const struct order *order, uint64_t number,
                   uint64_t wall_ns, bool is_rehearsal)
{
    void *room;
    if (hp_journal_reserve(&audit->journal, sizeof(struct request_record), &room) != HP_ROOM_OK)
        return false;
    struct request_record *record = room;
    *record = (struct request_record){.version = AUDIT_VERSION,
                                      .request = "OUX"[order->request],
                                      .wall_ns = wall_ns,
                                      .id = order->id};
    memcpy(record->magic, REQUEST_MAGIC, sizeof record->magic);
    memcpy(record->symbol, order->symbol, SYMBOL_BYTES);
    if (HP_LIKELY(order->request != REQUEST_CANCEL)) {
        record->side = (char)(order->side == BID ? 'B' : order->is_short ? 'T' : 'S');
        record->number = (uint32_t)number;
        record->old_id = order->old_id;
        record->cause = order->cause;
        record->shares = order->shares;
        record->price = order->price;
        record->time_in_force_s = order->time_in_force_s;
    }
    return is_rehearsal || hp_journal_commit(&audit->journal, sizeof *record);
}

bool audit_reply(struct audit *audit, const struct reply *reply, uint64_t wall_ns)
{
    struct reply_record record = {.version = AUDIT_VERSION, .wall_ns = wall_ns, .reply = *reply};
    memcpy(record.magic, REPLY_MAGIC, sizeof record.magic);
    if (!audit->lacks_a_reply)
        audit->lacks_a_reply =
            hp_journal_append(&audit->journal, &record, sizeof record) != HP_ROOM_OK;
    if (!audit->lacks_a_reply)
        audit->replies = reply->number;
    return !audit->lacks_a_reply;
}

bool audit_state(struct audit *audit, struct state_record record, uint64_t wall_ns)
{
    memcpy(record.magic, STATE_MAGIC, sizeof record.magic);
    record.version = AUDIT_VERSION;
    record.wall_ns = wall_ns;
    return hp_journal_append(&audit->journal, &record, sizeof record) == HP_ROOM_OK;
}

bool audit_has_room(struct audit *audit)
{
    void *room;
    return hp_journal_reserve(&audit->journal, sizeof(union audit_record), &room) == HP_ROOM_OK;
}
