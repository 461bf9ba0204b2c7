/* The contract between the processes, and between a strategy's host and its plugin.
 *
 *   feed --broadcast--> 2 strategy hosts, each with a plugin --fan-in--> gateway --> journal
 *
 * Any of the four may be killed and started again. Each step is repeated rather than lost, and the
 * gateway drops an order whose tick is not newer than the last in its journal from that lane.
 */
#ifndef MESSAGES_HPP
#define MESSAGES_HPP

#include <hotpath/log.h>
#include <hotpath/trace.h>

constexpr size_t LANES = 2;

/* A strategy's host may be away for this many ticks. */
constexpr size_t KEPT_TICKS = 65536;
constexpr size_t WAITING_ORDERS = 4096;

/* Raise the number in a type whenever its fields change, so that an old process is refused. */
struct tick {
    static constexpr const char *hp_type = "tick/1";
    uint64_t sequence; /* from 1 */
    int64_t price;
    uint64_t is_last;
};

struct order {
    static constexpr const char *hp_type = "order/1";
    uint64_t lane;
    uint64_t tick_sequence;
    int64_t price;
    uint32_t shares; /* 0 if it only says that the lane has ended */
    uint32_t is_last;
};

enum mark {
    TAKEN,
    DECIDED,
    SENT
};

/* What a host lends its plugin. */
struct strategy_context {
    hp_log *log;
    const hp_clock *clock;
    hp_request *request;
};

/* The plugin's one function. It fills in the price and the shares, if it wants to trade. */
extern "C" void decide(const strategy_context *context, const tick *news, order *wanted);

#endif
