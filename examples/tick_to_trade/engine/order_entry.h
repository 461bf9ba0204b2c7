/* The engine's second half: from events, replies and timers, through the strategy, to requests. */
#ifndef ORDER_ENTRY_H
#define ORDER_ENTRY_H

#include "engine/feed_handler.h"
#include "engine/settings.h"
#include "strategies/context.h"

struct order_entry {
    struct gateway gateway;
    struct context context;
    bool feed_was_lost;
    bool was_trading; /* whether orders could leave at the last input */
    struct settings settings;
};

/* All hot. */

/* The first half's on_event(), with a struct order_entry as its listener. */
void order_entry_on_event(void *listener, const struct market_event *event,
                          const struct tick *tick);

/* It ignores a packet and a part of a snapshot. Returns whether it changed anything. */
bool order_entry_take(struct order_entry *entry, const struct input *input,
                      struct feed_status feed);

#endif
