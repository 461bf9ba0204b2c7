/* Halting and resuming, and the breakers that halt a strategy which loops. */
#include "orders/gateway.h"

static const char *const usual_reasons[HALT_KINDS] = {
    [HALT_STOP] = "the trader is stopping",
    [HALT_KILL] = "the kill switch was set",
    [HALT_SESSION_OVER] = "the order session is over",
    [HALT_SESSION_FAILED] = "the order session failed",
    [HALT_LINK_DOWN] = "a link is down",
    [HALT_JOURNAL_FULL] = "the journal is full",
    [HALT_LOSS] = "the day's loss has reached loss_dollars",
    [HALT_POSITIONS] = "the positions are in doubt",
    [HALT_REJECTS] = "the venue keeps rejecting orders, or cancelling them at once",
    [HALT_EXECUTIONS] = "a symbol has had too many executions with no move in its market",
    [HALT_REPLACEMENTS] = "a symbol has had too many replacements with no move in its market",
    [HALT_CUTS] = "the order session keeps being cut",
    [HALT_FOREIGN_ORDER] = "the account has an order that is not ours",
    [HALT_BROKEN] = "the trader's state can no longer be trusted",
};

void gateway_halt_for(struct gateway *gateway, enum halt halt, const char *reason)
{
    if (gateway->halts & HALT_BIT(halt))
        return;
    uint32_t live = gateway->account.open_count;
    if (halt == HALT_STOP || (halt == HALT_SESSION_OVER && gateway->halts))
        HP_LOG_INFO(gateway->log, "trading is halted: %s; %u orders may be live", reason, live);
    else
        HP_LOG_ERROR(gateway->log, "trading is halted: %s; %u orders may be live", reason, live);
    gateway->halted_ns = gateway->halts ? gateway->halted_ns : gateway->tick.now_ns;
    gateway->halts |= HALT_BIT(halt);
    gateway->halt_reasons[gateway->halt_count++] = (struct halt_reason){halt, reason};
    gateway_cancel_all(gateway);
}

void gateway_halt(struct gateway *gateway, enum halt halt)
{
    gateway_halt_for(gateway, halt, usual_reasons[halt]);
}

const char *gateway_why_halted(const struct gateway *gateway, uint32_t causes)
{
    for (unsigned i = 0; i < gateway->halt_count; i++)
        if (causes & HALT_BIT(gateway->halt_reasons[i].halt))
            return gateway->halt_reasons[i].text;
    return NULL;
}

void gateway_resume(struct gateway *gateway, uint32_t remaining)
{
    bool was_halted = gateway->halts || gateway->was_silent;
    unsigned kept = 0;
    gateway->halts &=
        remaining | FINAL_HALTS | (gateway_has_lost(gateway) ? HALT_BIT(HALT_LOSS) : 0);
    for (unsigned i = 0; i < gateway->halt_count; i++)
        if (gateway->halts & HALT_BIT(gateway->halt_reasons[i].halt))
            gateway->halt_reasons[kept++] = gateway->halt_reasons[i];
    gateway->halt_count = kept;

    if (gateway->halts)
        HP_LOG_ERROR(gateway->log, "trading cannot resume: %s", gateway->halt_reasons->text);
    else
        HP_LOG_WARN(gateway->log, "%s",
                    was_halted ? "trading is resumed, as the operator asks"
                               : "there is no halt to lift");
}

HP_COLD static void trip(struct gateway *gateway, const struct holding *holding, enum halt halt)
{
    if (!(gateway->halts & HALT_BIT(halt)))
        HP_LOG_ERROR(gateway->log, "a breaker has tripped in %.8s", holding->symbol);
    gateway_halt(gateway, halt);
}

/* A count begins again when it trips, so that trading can be resumed. */
static void count_repeat(struct gateway *gateway, const struct holding *holding, int32_t *count,
                         uint64_t limit, enum halt halt)
{
    if (HP_LIKELY(++*count < (int64_t)limit) || gateway->is_unchecked)
        return;
    *count = 0;
    trip(gateway, holding, halt);
}

void breakers_on_execution(struct gateway *gateway, struct holding *holding)
{
    count_repeat(gateway, holding, &holding->executions,
                 account_limits(&gateway->account, holding)->executions_without_move,
                 HALT_EXECUTIONS);
}

void breakers_on_replacement(struct gateway *gateway, struct holding *holding)
{
    count_repeat(gateway, holding, &holding->replacements,
                 account_limits(&gateway->account, holding)->replacements_without_move,
                 HALT_REPLACEMENTS);
}

static uint32_t add_within(uint32_t count, int change, uint32_t most)
{
    return change < 0 ? count - (count > 0) : (uint32_t)least(count + (uint64_t)change, most);
}

/* One side of one symbol has a count of its own, since other orders may be accepted in between. */
void breakers_on_answer(struct gateway *gateway, struct holding *holding, enum side side,
                        int rejects)
{
    uint64_t limit = gateway->account.limits->rejects;
    gateway->rejects = add_within(gateway->rejects, rejects, UINT32_MAX);
    holding->rejects[side] = (uint16_t)add_within(holding->rejects[side], rejects, UINT16_MAX);
    if (HP_LIKELY(gateway->rejects < limit && holding->rejects[side] < limit))
        return;
    gateway->rejects = holding->rejects[side] = 0;
    trip(gateway, holding, HALT_REJECTS);
}

/* A new best price ends a count. Anything else that others do at the top of the book excuses one
 * repeat, even in advance, since a burst of ticks comes before the fills that it leads to.
 */
static int32_t after_market_event(int32_t count, uint64_t limit, bool has_moved)
{
    count = has_moved && count > 0 ? 0 : count;
    return count > -(int64_t)limit ? count - 1 : count;
}

void breakers_on_market(struct holding *holding, const struct symbol_limits *limits,
                        const struct book *book)
{
    uint32_t top = best_price(book, BID) + best_price(book, ASK) * 0x9E3779B1u;
    bool has_moved = top != holding->top;
    holding->top = top;
    holding->executions =
        after_market_event(holding->executions, limits->executions_without_move, has_moved);
    holding->replacements =
        after_market_event(holding->replacements, limits->replacements_without_move, has_moved);
}
