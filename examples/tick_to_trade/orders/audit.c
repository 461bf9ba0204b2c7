#include "orders/audit.h"
#include "book/market.h"

#include <errno.h>
#include <inttypes.h>

_Static_assert(sizeof(struct audit_record) == 64, "the stored format");

/* Returns 1, 0 at the end, or -errno. */
static int next_record(struct hp_journal_reader *reader, const char *path,
                       struct audit_record *record, struct hp_error *err)
{
    struct hp_journal_record found;
    int rc = hp_journal_reader_next(reader, &found, err);
    if (rc <= 0)
        return rc;
    if (found.size_bytes >= sizeof *record)
        memcpy(record, found.bytes, sizeof *record);
    if (found.size_bytes < sizeof *record ||
        memcmp(record->magic, AUDIT_MAGIC, sizeof record->magic) != 0)
        return hp_error_set(err, -EPROTO, HP_CAUSE_FORMAT, NULL, "%s is another program's journal",
                            path);
    if (record->version > AUDIT_VERSION)
        return hp_error_set(err, -EPROTO, HP_CAUSE_FORMAT, NULL,
                            "%s has records of a newer version than this program", path);
    return 1;
}

int audit_open(struct audit *audit, const char *path, struct hp_journal_opts opts, uint64_t wall_ns,
               struct hp_error *err)
{
    struct hp_journal_reader reader = {0};
    struct audit_record record = {0};
    uint64_t today_ns = wall_ns - (wall_ns - DAY_START_NS) % DAY_NS;
    audit->earlier_count = 0;
    opts.max_size_bytes = sizeof record;
    int rc = hp_journal_open(&audit->journal, path, &opts, err);
    if (!rc)
        rc = hp_journal_reader_open(&reader, path, err);
    while (rc >= 0 && (rc = next_record(&reader, path, &record, err)) > 0)
        if (record.request != 'X' && record.wall_ns >= today_ns)
            audit->earlier_ids[audit->earlier_count++ % MAX_OPEN_ORDERS] = record.id;
    hp_journal_reader_close(&reader);
    return rc;
}

bool audit_record(struct audit *audit, char request, const struct order *order, uint64_t wall_ns)
{
    struct audit_record record = {.version = AUDIT_VERSION,
                                  .request = request,
                                  .side = (char)(request == 'X'       ? 0
                                                 : order->side == BID ? 'B'
                                                 : order->is_short    ? 'T'
                                                                      : 'S'),
                                  .wall_ns = wall_ns,
                                  .id = order->id,
                                  .old_id = order->old_id,
                                  .cause = order->cause,
                                  .shares = order->shares,
                                  .price = order->price,
                                  .time_in_force_s = order->time_in_force_s};
    memcpy(record.magic, AUDIT_MAGIC, sizeof record.magic);
    memcpy(record.symbol, order->symbol, SYMBOL_BYTES);
    return hp_journal_append(&audit->journal, &record, sizeof record) == HP_ROOM_OK;
}

int audit_print(const char *path, FILE *out, struct hp_error *err)
{
    struct hp_journal_reader reader = {0};
    struct audit_record record = {0};
    int rc = hp_journal_reader_open(&reader, path, err);
    if (!rc)
        fputs("wall_ns,request,id,old_id,sequence,symbol,side,shares,price,time_in_force_s\n", out);
    while (rc >= 0 && (rc = next_record(&reader, path, &record, err)) > 0) {
        fprintf(out, "%" PRIu64 ",%s,%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",", record.wall_ns,
                record.request == 'O'   ? "enter"
                : record.request == 'U' ? "replace"
                                        : "cancel",
                record.id, record.old_id, record.cause);
        print_symbol(record.symbol, out);
        fprintf(out, ",%s,%u,%u,%u\n",
                record.side == 'B'   ? "B"
                : record.side == 'S' ? "S"
                : record.side        ? "T"
                                     : "",
                record.shares, record.price, record.time_in_force_s);
    }
    hp_journal_reader_close(&reader);
    return rc;
}
