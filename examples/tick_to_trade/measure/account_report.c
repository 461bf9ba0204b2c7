#include "measure/account_report.h"
#include "book/market.h"

static const struct holding *holdings_end(const struct account *account)
{
    return account->holdings + account->holding_count;
}

json_t *report_ledger(const struct account *account)
{
    const struct ledger *ledger = &account->ledger;
    json_t *symbols = json_object();
    for (const struct holding *holding = account->holdings; holding < holdings_end(account);
         holding++)
        if (holding->mark || holding->position)
            json_object_set_new(
                symbols, text_of_symbol(holding->symbol).text,
                json_pack("{sI sf sf sf}", "position", (json_int_t)holding->position, "cost",
                          dollars_of(holding->cost), "mark", dollars_of(holding->mark), "profit",
                          dollars_of(holding_profit(holding))));
    return json_pack("{sf sf sf sf si so}", "profit", dollars_of(ledger_profit(ledger)), "cash",
                     dollars_of(ledger->cash), "cost", dollars_of(ledger->cost), "exposure",
                     dollars_of(ledger->exposure), "positions", (int)ledger->positions, "symbols",
                     symbols);
}

json_t *report_positions(const struct account *account)
{
    json_t *positions = json_object();
    for (const struct holding *holding = account->holdings; holding < holdings_end(account);
         holding++)
        if (holding->position)
            json_object_set_new(positions, text_of_symbol(holding->symbol).text,
                                json_integer(holding->position));
    return positions;
}

const char *report_halt(const struct gateway *gateway)
{
    const char *fault = gateway_fault(gateway);
    bool is_by_request = gateway->halt_count && gateway->halt_reasons->halt == HALT_STOP;
    return fault || is_by_request ? fault : gateway_why_halted(gateway, ~HALT_BIT(HALT_STOP));
}

json_t *report_refusals(const struct gateway *gateway)
{
    json_t *refused = json_object();
    for (int verdict = ALLOWED + 1; verdict < VERDICT_COUNT; verdict++)
        json_object_set_new(refused, verdict_names[verdict],
                            json_integer((json_int_t)gateway->verdicts[verdict]));
    return refused;
}
