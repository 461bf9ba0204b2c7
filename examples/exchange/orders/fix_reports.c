#include "orders/fix_reports.h"
#include "common/units.h"

static unsigned char *put_text(unsigned char *at, const char *text)
{
    return fix_put_bytes(at, text, strlen(text));
}

static unsigned char *put_token(unsigned char *at, const unsigned char *token)
{
    size_t size = OUCH_TOKEN_BYTES;
    while (size > 1 && token[size - 1] == ' ')
        size--;
    return fix_put_bytes(at, token, size);
}

static void finish(struct fix_report *report, char type, const unsigned char *end)
{
    report->type = type;
    report->size = (uint16_t)(end - report->fields);
}

static struct fix_totals *totals_of(const struct fix_reporter *reporter,
                                    const struct venue_order *order)
{
    return &reporter->totals[order - reporter->venue->orders];
}

static unsigned char status_of(const struct fix_totals *totals, bool is_cancelled)
{
    return totals->open                      ? (totals->filled ? '1' : '0')
           : is_cancelled || !totals->filled ? '4'
                                             : '2';
}

void fix_report_refusal(const struct fix_reporter *reporter, const struct venue_order *order,
                        const char *why, struct fix_report *report)
{
    const struct fix_asked *asked = &reporter->asked;
    unsigned char *at = report->fields;
    if (!*asked->id || !*asked->old_id || (asked->type != 'F' && asked->type != 'G')) {
        at = fix_put_number(FIX_PUT(at, "45="), asked->number);
        at = fix_put_char(FIX_PUT(at, "372="), asked->type ? (unsigned char)asked->type : '?');
        finish(report, 'j', put_text(FIX_PUT(at, "380=0\00158="), why));
        return;
    }
    at = order ? fix_put_number(FIX_PUT(at, "37="), totals_of(reporter, order)->order_id)
               : FIX_PUT(at, "37=NONE");
    at = put_text(FIX_PUT(put_text(FIX_PUT(at, "11="), asked->id), "41="), asked->old_id);
    at = fix_put_char(FIX_PUT(at, "39="),
                      order ? status_of(totals_of(reporter, order), false) : '8');
    at = fix_put_char(FIX_PUT(at, "434="), asked->type == 'F' ? '1' : '2');
    at = fix_put_char(FIX_PUT(at, "102="), !order ? '1' : order->shares ? '2' : '0');
    finish(report, '9', put_text(FIX_PUT(at, "58="), why));
}

/* A reject takes each of its forms in turn. False if it is to be an execution report. */
static bool report_other_reject(struct fix_reporter *reporter, struct fix_report *report)
{
    const struct fix_asked *asked = &reporter->asked;
    uint64_t form = reporter->rejects++ % 3;
    unsigned char token[OUCH_TOKEN_BYTES];
    if (form == 1) {
        unsigned char *at = fix_put_number(FIX_PUT(report->fields, "45="), asked->number);
        finish(report, '3', FIX_PUT(at, "373=5\00158=A value is out of range"));
    } else if (form == 2 || asked->type == 'G') {
        memset(token, ' ', sizeof token);
        memcpy(token, asked->old_id, strnlen(asked->old_id, sizeof token));
        fix_report_refusal(reporter, venue_find(reporter->venue, token), "Not now", report);
    }
    return form || asked->type == 'G';
}

/* What a reply says besides the order's totals. */
struct execution {
    unsigned char type, transaction; /* as in 4.4, and 4.2's ExecTransType */
    uint64_t match;
    struct level fill;
    bool is_repeat, is_maker;
};

static void count_fill(struct fix_reporter *reporter, struct fix_totals *totals,
                       struct execution *execution, bool is_new)
{
    struct level *known = &reporter->fills[execution->match % REPORTED_FILLS];
    if (is_new) {
        *known = (struct level){0};
        totals->open -= (uint32_t)least(totals->open, execution->fill.shares);
        reporter->last_match = execution->match;
    }
    totals->filled -= (uint32_t)least(totals->filled, known->shares);
    totals->value -= least(totals->value, known->shares * known->price);
    if (execution->type == 'H')
        execution->fill = *known;
    *known = execution->type == 'H' ? (struct level){0} : execution->fill;
    totals->filled += (uint32_t)known->shares;
    totals->value += known->shares * known->price;
}

/* Brings the order's totals up to date. The type is 0 if there is nothing to report. */
static struct execution execute(struct fix_reporter *reporter, const struct venue_order *order,
                                const unsigned char *reply)
{
    static const unsigned char types[OUCH_TYPES] = {
        ['A'] = '0', ['U'] = '5', ['J'] = '8', ['E'] = 'F', ['G'] = 'F',
        ['B'] = 'H', ['F'] = 'G', ['C'] = '4', ['D'] = '4', ['M'] = 'D'};
    const struct ouch_layout *at = &ouch42.replies[reply[0]];
    struct fix_totals *totals = totals_of(reporter, order);
    uint32_t shares = at->shares ? get32(reply + at->shares) : 0;
    struct execution execution = {types[reply[0]], '0', .match = 0};
    const struct venue_order *old =
        at->old_id ? venue_find(reporter->venue, reply + at->old_id) : NULL;
    if (at->symbol || reply[0] == 'J')
        *totals = old ? *totals_of(reporter, old)
                      : (struct fix_totals){.order_id = order->reference - FIRST_OWN_NUMBER};
    if (old)
        totals_of(reporter, old)->open = 0;
    if (at->side)
        totals->open = shares;
    if (execution.type == '4' && (totals->open -= (uint32_t)least(totals->open, shares)))
        execution.type = 'D';
    if (!at->match)
        return execution;

    execution.match = get64(reply + at->match) - FIRST_OWN_NUMBER;
    execution.fill = (struct level){at->price ? get32(reply + at->price) : 0, shares};
    execution.is_maker = reply[at->code] == 'A';
    execution.transaction = execution.type == 'H' ? '1' : execution.type == 'G' ? '2' : '0';
    execution.is_repeat = execution.type == 'F' && execution.match <= reporter->last_match;
    if (!execution.is_repeat)
        count_fill(reporter, totals, &execution, execution.type == 'F');
    return execution;
}

static unsigned char *put_ids(const struct fix_reporter *reporter, unsigned char *at,
                              const unsigned char *reply)
{
    const struct ouch_layout *layout = &ouch42.replies[reply[0]];
    if (reply[0] == 'C' && reply[layout->code] == 'U')
        return put_token(FIX_PUT(put_text(FIX_PUT(at, "11="), reporter->asked.id), "41="),
                         reply + layout->id);
    at = put_token(FIX_PUT(at, "11="), reply + layout->id);
    return layout->old_id ? put_token(FIX_PUT(at, "41="), reply + layout->old_id) : at;
}

/* 4.2 gives a fill, and any change to one, the type of the order's status. */
static unsigned char *put_execution(struct fix_reporter *reporter, unsigned char *at,
                                    const struct execution *execution,
                                    const struct fix_totals *totals)
{
    unsigned char type =
        execution->match && !reporter->is_44 ? (totals->open ? '1' : '2') : execution->type;
    at = execution->type == 'F' ? fix_put_number(FIX_PUT(at, "17="), execution->match)
                                : fix_put_number(FIX_PUT(at, "17=R"), ++reporter->reports);
    if (!reporter->is_44)
        at = fix_put_char(FIX_PUT(at, "20="), execution->transaction);
    if (execution->transaction != '0')
        at = fix_put_number(FIX_PUT(at, "19="), execution->match);
    at = fix_put_char(FIX_PUT(at, "150="), type);
    at = fix_put_char(FIX_PUT(at, "39="), type == '8' ? '8' : status_of(totals, type == '4'));
    if (!execution->match)
        return type == '8' ? FIX_PUT(at, "103=0\00158=Refused by the venue") : at;
    at = fix_put_number(FIX_PUT(at, "32="), execution->fill.shares);
    at = fix_put_price(FIX_PUT(at, "31="), execution->fill.price);
    return fix_put_char(FIX_PUT(at, "851="), execution->is_maker ? '1' : '2');
}

bool fix_report_reply(struct fix_reporter *reporter, const unsigned char *reply,
                      struct fix_report *report)
{
    const struct ouch_layout *layout = &ouch42.replies[reply[0]];
    const struct venue_order *order =
        layout->id ? venue_find(reporter->venue, reply + layout->id) : NULL;
    if (!order)
        return false;
    struct execution execution = execute(reporter, order, reply);
    if (!execution.type || (reply[0] == 'J' && report_other_reject(reporter, report)))
        return execution.type;

    const struct fix_totals *totals = totals_of(reporter, order);
    unsigned char *at = execution.is_repeat ? FIX_PUT(report->fields, "97=Y") : report->fields;
    at = put_ids(reporter, fix_put_number(FIX_PUT(at, "37="), totals->order_id), reply);
    at = fix_put_symbol(FIX_PUT(put_execution(reporter, at, &execution, totals), "55="),
                        order->symbol);
    at = fix_put_char(FIX_PUT(at, "54="), order->side == 'B'   ? '1'
                                          : order->side == 'S' ? '2'
                                                               : '5');
    at = fix_put_number(FIX_PUT(at, "38="), (uint64_t)totals->filled + totals->open);
    at = fix_put_price(FIX_PUT(at, "44="), order->price);
    at = fix_put_number(FIX_PUT(fix_put_number(FIX_PUT(at, "151="), totals->open), "14="),
                        totals->filled);
    finish(report, '8',
           fix_put_price(FIX_PUT(at, "6="),
                         (uint32_t)(totals->filled ? totals->value / totals->filled : 0)));
    return true;
}
