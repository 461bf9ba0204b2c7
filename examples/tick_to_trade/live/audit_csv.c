/* `tick-to-trade journal`. */
#include "book/market.h"
#include "live/audit.h"

#include <inttypes.h>

static const char *const reply_names[REPLY_KINDS] = {
    [REPLY_NOTICE] = "notice",
    [REPLY_ACCEPTED] = "accepted",
    [REPLY_REPLACED] = "replaced",
    [REPLY_REJECTED] = "rejected",
    [REPLY_FILLED] = "fill",
    [REPLY_CANCELED] = "cancelled",
    [REPLY_PREVENTED] = "prevented",
    [REPLY_RESIZED] = "resized",
    [REPLY_BROKEN] = "break",
    [REPLY_CORRECTED] = "correction",
    [REPLY_NEXT_ID] = "next_id",
    [REPLY_DAY_OVER] = "day_over",
    [REPLY_UNREADABLE] = "unreadable",
    [REPLY_CANCEL_REFUSED] = "cancel_refused",
    [REPLY_UNKNOWN_ORDER] = "unknown_order",
};

/* The columns that requests and replies share. */
static void print_order(const struct request_record *order, const char *kind, FILE *out)
{
    const char *side = order->side == 'B' ? "B" : order->side == 'S' ? "S" : order->side ? "T" : "";
    fprintf(out, "%" PRIu64 ",%s,%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",%s,%s,%u,%u,%u,%u.%04u,",
            order->wall_ns, kind, order->id, order->old_id, order->cause,
            order->symbol[0] ? text_of_symbol(order->symbol).text : "", side, order->shares,
            order->price, order->time_in_force_s, order->price / PRICE_PER_DOLLAR,
            order->price % PRICE_PER_DOLLAR);
}

static void print_request(const struct request_record *record, FILE *out)
{
    char request = record->request;
    print_order(record, request == 'O' ? "enter" : request == 'U' ? "replace" : "cancel", out);
    fputs(",\n", out);
}

static void print_reply(const struct reply_record *record, FILE *out)
{
    const struct reply *reply = &record->reply;
    struct request_record order = {.side = (char)(!reply->symbol[0]    ? 0
                                                  : reply->side == BID ? 'B'
                                                                       : 'S'),
                                   .wall_ns = record->wall_ns,
                                   .id = reply->id,
                                   .old_id = reply->kind <= REPLY_REJECTED ? reply->old_id : 0,
                                   .shares = reply->shares,
                                   .price = reply->price};
    bool trades = reply->kind == REPLY_FILLED || reply->kind == REPLY_CORRECTED;
    memcpy(order.symbol, reply->symbol, SYMBOL_BYTES);
    print_order(&order, reply_names[reply->kind], out);
    if (trades || reply->kind == REPLY_BROKEN)
        fprintf(out, "%" PRIu64, reply->match);
    fprintf(out, ",%s\n", !trades ? "" : reply->is_maker ? "maker" : "taker");
}

int audit_print(const char *path, FILE *out, struct hp_error *err)
{
    struct hp_journal_reader reader = {0};
    union audit_record record = {0};
    int rc = hp_journal_reader_open(&reader, path, err);
    if (!rc)
        fputs("wall_ns,request,id,old_id,sequence,symbol,side,shares,price,time_in_force_s,"
              "price_dollars,match,liquidity\n",
              out);
    while (rc >= 0 && (rc = audit_read(&reader, path, &record, err)) > 0) {
        if (is_reply_record(&record))
            print_reply(&record.reply, out);
        else if (!is_state_record(&record))
            print_request(&record.request, out);
    }
    hp_journal_reader_close(&reader);
    return rc;
}
