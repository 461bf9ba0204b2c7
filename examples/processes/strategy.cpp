/* A strategy as a plugin. It buys on every fifth tick, and is slow on every 500th. */
#include "messages.hpp"

/* `hotpath explain` names this function. */
__attribute__((noinline)) static int64_t reprice_slowly(int64_t price)
{
    volatile int64_t sum = 0;
    for (int64_t step = 0; step < 5000000; step++)
        sum = sum + step % 2;
    return price + sum % 2;
}

void decide(const strategy_context *context, const tick *news, order *wanted)
{
    if (news->sequence % 5 == 0) {
        wanted->price = news->sequence % 500 ? news->price : reprice_slowly(news->price);
        wanted->shares = 100;
        HP_LOG(context->log, "build " BUILD " buys on tick %lu", news->sequence);
    }
    hp_request_mark(context->request, DECIDED, hp_clock_ticks(context->clock));
}
