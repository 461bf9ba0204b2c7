#include "engine/engine.h"
#include "common/units.h"

#define MIN_KEPT_FILLS 4096

/* A trader that keeps a whole day's books remembers half a million. */
static size_t kept_fills(const struct capacities *capacities)
{
    return capacities->orders / 8 > MIN_KEPT_FILLS ? capacities->orders / 8 : MIN_KEPT_FILLS;
}

/* Small books are for a small memlock limit, so they come with less room for held packets too. */
static size_t held_bytes(const struct capacities *capacities)
{
    const size_t full_size_orders = 65536;
    size_t orders =
        capacities->orders > full_size_orders / 4 ? capacities->orders : full_size_orders / 4;
    return orders < full_size_orders ? FEED_HELD_BYTES / full_size_orders * orders
                                     : FEED_HELD_BYTES;
}

size_t engine_footprint(const struct engine_parts *parts)
{
    const struct capacities *capacities = &parts->capacities;
    return feed_footprint(held_bytes(capacities)) + own_footprint() +
           account_footprint(capacities->symbols, kept_fills(capacities)) +
           context_footprint(parts->strategy, capacities->symbols);
}

static void join(struct engine *engine, const struct engine_parts *parts)
{
    struct order_entry *orders = &engine->orders;
    struct feed_handler *feeds = &engine->feeds;
    orders->context.settings = orders->settings.strategy;
    orders->context.gateway = &orders->gateway;
    orders->context.market = &feeds->market;
    orders->gateway.limits = &orders->settings.limits;
    orders->gateway.bounds = parts->bounds;
    orders->gateway.driver = parts->order_driver;
    orders->gateway.tell = parts->feed_lacks_us ? NULL : own_hear;
    orders->gateway.listener = &feeds->own;
    orders->gateway.log = parts->log;
    feeds->on_event = order_entry_on_event;
    feeds->listener = orders;
    feeds->wants_depth = parts->strategy->wants_depth;
    feeds->holdings = parts->strategy->trades_come_first ? orders->gateway.account.holdings : NULL;
    feeds->driver = parts->feed_driver;
    feeds->has_snapshots = parts->has_snapshots;
}

int engine_init(struct engine *engine, struct hp_arena *arena, struct hp_arena *book_arena,
                const struct engine_parts *parts, struct hp_error *err)
{
    const struct capacities *capacities = &parts->capacities;
    struct order_entry *orders = &engine->orders;
    struct feed_handler *feeds = &engine->feeds;
    memset(engine, 0, sizeof *engine);
    int rc = feed_init(&feeds->feed, arena, held_bytes(capacities), parts->format, parts->log, err);
    if (!rc)
        rc = own_init(&feeds->own, arena, &feeds->market, err);
    if (!rc)
        rc = account_init(&orders->gateway.account, arena, capacities->symbols,
                          kept_fills(capacities), err);
    if (!rc)
        rc = context_init(&orders->context, arena, parts->strategy, capacities->symbols, err);
    if (!rc)
        rc = market_init(&feeds->market, book_arena, capacities, err);
    if (rc)
        return rc;
    join(engine, parts);
    return context_watch(&orders->context, &feeds->market, err);
}

bool engine_take(struct engine *engine, const struct input *input)
{
    struct feed_handler *feeds = &engine->feeds;
    struct order_entry *orders = &engine->orders;
    if (HP_LIKELY(input->kind == INPUT_PACKET)) {
        feed_handler_on_packet(feeds, input);
        return true;
    }
    bool has_changed = input->kind == INPUT_SNAPSHOT;
    if (has_changed)
        feed_handler_on_snapshot(feeds, input);
    else if (input->kind == INPUT_TIME && feeds->driver)
        has_changed = feed_handler_on_time(feeds, input);
    if (HP_UNLIKELY(feeds->failure))
        gateway_halt(&orders->gateway, feeds->failure);
    has_changed |= order_entry_take(orders, input, feed_handler_status(feeds));
    if (input->kind == INPUT_SETTINGS)
        feeds->silence_ns = orders->settings.silence_ms * NS_PER_MS;
    return has_changed;
}

void engine_mark_all(struct engine *engine)
{
    const struct market *market = &engine->feeds.market;
    for (uint32_t index = 0; index < market_book_count(market); index++)
        account_mark(&engine->orders.gateway.account, market_book_at(market, index), 0);
}
