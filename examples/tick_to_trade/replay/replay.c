#include "replay/replay.h"
#include "app/settings_file.h"
#include "nasdaq/itch_file.h"
#include "orders/decisions.h"
#include "replay/paper.h"

#include <inttypes.h>

struct replay {
    struct market market;
    struct settings settings;
    struct context context;
    struct paper paper;
};

/* The strategy's clock is the feed's, which is ns since midnight. */
static void run_timers(struct replay *replay, struct span message)
{
    struct tick *tick = &replay->paper.gateway.tick;
    uint64_t now_ns =
        itch_is_readable(message) ? get64(message.data + ITCH_TIMESTAMP - 2) << 16 >> 16 : 0;
    tick->received_ns = now_ns > tick->received_ns ? now_ns : tick->received_ns;
    tick->sequence = 0;
    while (context_run_timer(&replay->context, tick->received_ns))
        paper_reply(&replay->paper, &replay->context);
}

static bool apply(struct replay *replay, struct span message, uint64_t sequence)
{
    struct market_event event;
    if (replay->context.timers.pending)
        run_timers(replay, message);
    if (!itch_apply(&replay->market, message, &event))
        return false;
    if (context_wants(&replay->context, &event)) {
        run_timers(replay, message);
        replay->paper.gateway.tick.sequence = sequence;
        context_on_event(&replay->context, &event);
        paper_reply(&replay->paper, &replay->context);
    }
    return true;
}

static int set_up(struct replay *replay, const struct strategy *strategy,
                  const struct capacities *capacities, struct hp_arena *arena, struct hp_error *err)
{
    /* Nothing is timed here, so any memory will do. */
    const struct hp_arena_opts memory = {.pages = HP_PAGES_TRANSPARENT,
                                         .allow = HP_ALLOW_UNLOCKED | HP_ALLOW_SMALLER_PAGES};
    struct context *context = &replay->context;
    size_t size_bytes = market_footprint(capacities) + account_footprint(capacities->symbols, 1) +
                        context_footprint(strategy, capacities->symbols);
    int rc = hp_arena_create(arena, size_bytes, &memory, err);
    if (!rc)
        rc = market_init(&replay->market, arena, capacities, err);
    if (!rc)
        rc = account_init(&replay->paper.gateway.account, arena, capacities->symbols, 1, err);
    if (!rc)
        rc = context_init(context, arena, strategy, capacities->symbols, err);
    context->calls = paper_calls;
    context->settings = replay->settings.strategy;
    context->gateway = &replay->paper.gateway;
    context->market = &replay->market;
    replay->paper.gateway.limits = &replay->settings.limits;
    return rc ? rc : context_watch(context, &replay->market, err);
}

static int replay_file(struct replay *replay, struct itch_file *file, struct hp_error *err)
{
    struct mold run;
    int rc;
    if (replay->paper.decisions)
        fputs(DECISIONS_HEADER, replay->paper.decisions);
    context_start(&replay->context);
    while ((rc = itch_file_next_run(file, &run, err)) > 0) {
        itch_prefetch(&replay->market, &run);
        for (uint64_t sequence = run.sequence; run.count; sequence++)
            if (!apply(replay, mold_take(&run), sequence))
                return market_explain_stop(&replay->market, err);
    }
    return rc;
}

static void print_counts(const struct replay *replay, const struct capture *capture)
{
    const struct market *market = &replay->market;
    if (capture->port)
        fprintf(stderr, "sessions=1 messages_missing=%" PRIu64 " frames_skipped=%" PRIu64 " ",
                capture->sequencer.missing, capture_skipped(capture));
    fprintf(stderr,
            "messages=%" PRIu64 " skipped=%" PRIu64 " unknown_references=%" PRIu64
            " ignored_adds=%" PRIu64 " peak_orders=%zu peak_pages=%zu decisions=%" PRIu64 "\n",
            market->messages, market->skipped, market->unknown_references, market->ignored_adds,
            market_peak_orders(market), hp_pool_high_water(&market->pages), replay->paper.orders);
}

int run_replay(const struct options *options, const char *path, const char *session,
               struct hp_error *err)
{
    static struct itch_file file;
    static struct replay replay;
    const struct strategy *strategy;
    struct hp_arena arena = {0};
    int rc = strategy_find(&strategy, options->strategy, err);
    if (rc)
        return rc;
    replay.settings = settings_initial(strategy);
    rc = settings_load(&replay.settings, strategy, &options->configs, err);
    if (!rc)
        rc = itch_file_open(&file, path, session, err);
    if (!rc)
        rc = set_up(&replay, strategy, &options->capacities, &arena, err);
    if (!rc)
        rc = output_open(&replay.paper.decisions, options->decisions, err);
    if (!rc)
        rc = replay_file(&replay, &file, err);

    /* After an error too: the books are right up to the last whole message. */
    if (options->books && replay.market.messages && !file.capture.ambiguous)
        market_print(&replay.market, stdout);
    rc = output_close(replay.paper.decisions, options->decisions, rc, err);
    if (!rc)
        print_counts(&replay, &file.capture);
    if (!rc)
        rc = capture_check_whole(&file.capture, err);
    itch_file_close(&file);
    hp_arena_destroy(&arena);
    return rc;
}
