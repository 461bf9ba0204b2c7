#include "live/audit.h"
#include "common/journals.h"

#include <errno.h>

_Static_assert(sizeof(struct request_record) == 64 && sizeof(struct reply_record) == 88,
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
    bool is_request = !memcmp(record->request.magic, REQUEST_MAGIC, sizeof record->request.magic);
    if ((!is_request && !is_reply_record(record)) ||
        found.size_bytes < (is_request ? sizeof record->request : sizeof record->reply))
        return hp_error_set(err, -EPROTO, HP_CAUSE_FORMAT, NULL,
                            "%s is not a trader's journal of requests and replies", path);
    if (record->request.version > AUDIT_VERSION ||
        (!is_request && record->reply.reply.kind >= REPLY_KINDS))
        return hp_error_set(err, -EPROTO, HP_CAUSE_FORMAT, NULL,
                            "%s has records of a newer version than this program", path);
    return 1;
}

static void note_recorded(struct audit *audit, const struct reply *reply)
{
    if (reply->number == 1)
        audit->first_reply = *reply;
    audit->replies = reply->number;
}

int audit_open(struct audit *audit, const char *path, struct hp_journal_opts opts, uint64_t wall_ns,
               struct hp_error *err)
{
    struct hp_journal_reader reader = {0};
    union audit_record record = {0};
    uint64_t today_ns = wall_ns - time_of_trading_day_ns(wall_ns);
    *audit = (struct audit){0};
    opts.max_size_bytes = sizeof record;
    int rc = hp_journal_open(&audit->journal, path, &opts, err);
    if (!rc)
        rc = hp_journal_reader_open(&reader, path, err);
    while (rc >= 0 && (rc = audit_read(&reader, path, &record, err)) > 0) {
        if (is_reply_record(&record))
            note_recorded(audit, &record.reply.reply);
        else if (record.request.request != 'X' && record.request.wall_ns >= today_ns)
            audit->earlier_ids[audit->earlier_count++ % MAX_OPEN_ORDERS] = record.request.id;
    }
    hp_journal_reader_close(&reader);
    return rc;
}

bool audit_request(struct audit *audit, const struct order *order, uint64_t wall_ns,
                   bool is_rehearsal)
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
    if (reply->number == 1 && memcmp(reply, &audit->first_reply, sizeof *reply) != 0)
        audit->replies = 0;
    if (reply->number <= audit->replies)
        return true;
    if (!audit->lacks_a_reply)
        audit->lacks_a_reply =
            hp_journal_append(&audit->journal, &record, sizeof record) != HP_ROOM_OK;
    if (!audit->lacks_a_reply)
        note_recorded(audit, reply);
    return !audit->lacks_a_reply;
}

bool audit_has_room(struct audit *audit)
{
    void *room;
    return hp_journal_reserve(&audit->journal, sizeof(union audit_record), &room) == HP_ROOM_OK;
}
