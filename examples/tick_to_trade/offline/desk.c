#include "offline/desk.h"
#include "common/cli.h"
#include "orders/decisions.h"

#include <inttypes.h>

int desk_open(struct desk *desk, struct engine_parts parts, struct hp_error *err)
{
    /* Nothing is timed here, so any memory will do. */
    const struct hp_arena_opts memory = {.pages = HP_PAGES_TRANSPARENT,
                                         .allow = HP_ALLOW_UNLOCKED | HP_ALLOW_SMALLER_PAGES};
    size_t size_bytes =
        engine_footprint(&parts) + market_footprint(&parts.capacities) + hp_log_footprint(NULL);
    parts.order_driver = &desk->driver;
    parts.log = &desk->log;
    hp_arena_destroy(&desk->arena);
    desk->clock.source = HP_CLOCK_SYSTEM;
    int rc = hp_arena_create(&desk->arena, size_bytes, &memory, err);
    if (!rc)
        rc = hp_log_init(&desk->log, &desk->arena, &desk->clock, NULL, err);
    return rc ? rc : engine_init(&desk->engine, &desk->arena, &desk->arena, &parts, err);
}

int desk_open_decisions(struct desk *desk, const char *path, struct hp_error *err)
{
    int rc = output_open(&desk->decisions, path, err);
    if (desk->decisions)
        fputs(DECISIONS_HEADER, desk->decisions);
    return rc;
}

void desk_write_decision(struct desk *desk, const struct order *order)
{
    if (order->request == REQUEST_CANCEL)
        return;
    desk->decision_count++;
    if (desk->decisions)
        decisions_write(desk->decisions, order);
}

int desk_close(struct desk *desk, const char *decisions_path, int rc, struct hp_error *err)
{
    hp_arena_destroy(&desk->arena);
    return output_close(desk->decisions, decisions_path, rc, err);
}

void desk_print_counts(const struct desk *desk)
{
    const struct market *market = &desk->engine.feeds.market;
    fprintf(stderr,
            "messages=%" PRIu64 " skipped=%" PRIu64 " unknown_references=%" PRIu64
            " ignored_adds=%" PRIu64 " peak_orders=%zu peak_pages=%zu decisions=%" PRIu64 "\n",
            market->messages, market->skipped, market->unknown_references, market->ignored_adds,
            market_peak_orders(market), hp_pool_high_water(&market->pages), desk->decision_count);
}
