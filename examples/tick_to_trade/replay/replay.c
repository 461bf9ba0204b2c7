#include "replay/replay.h"
#include "nasdaq/itch_file.h"
#include "orders/decisions.h"
#include "settings.h"

#include <inttypes.h>

struct replay {
    struct market market;
    struct settings settings;
    FILE *decisions;
    uint64_t orders;
};

static void decide(struct replay *replay, const struct market_event *event, uint64_t sequence)
{
    struct order order = {.id = sequence};
    if (strategy_decide(&replay->settings.strategy, event, &order)) {
        memcpy(order.symbol, event->book->symbol, SYMBOL_BYTES);
        decisions_write(replay->decisions, &order);
        replay->orders++;
    }
}

static int replay_file(struct replay *replay, struct itch_file *file, struct hp_error *err)
{
    struct market_event event;
    struct mold run;
    int rc;
    while ((rc = itch_file_next_run(file, &run, err)) > 0) {
        itch_prefetch(&replay->market, &run);
        while (run.count) {
            if (!itch_apply(&replay->market, mold_take(&run), &event))
                return market_explain_stop(&replay->market, err);
            decide(replay, &event, run.sequence - 1);
        }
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
            market_peak_orders(market), hp_pool_high_water(&market->pages), replay->orders);
}

int run_replay(const struct options *options, const char *path, const char *session,
               struct hp_error *err)
{
    /* Nothing is timed here, so any memory will do. */
    const struct hp_arena_opts memory = {.pages = HP_PAGES_TRANSPARENT,
                                         .allow = HP_ALLOW_UNLOCKED | HP_ALLOW_SMALLER_PAGES};
    static struct itch_file file;
    struct replay replay = {.settings = demo_settings};
    struct hp_arena arena = {0};

    int rc = options->config ? settings_load(&replay.settings, options->config, err) : 0;
    if (!rc)
        rc = itch_file_open(&file, path, session, err);
    if (!rc)
        rc = hp_arena_create(&arena, market_footprint(&options->capacities), &memory, err);
    if (!rc)
        rc = market_init(&replay.market, &arena, &options->capacities, err);
    if (!rc)
        rc = decisions_open(&replay.decisions, options->decisions, err);
    if (!rc)
        rc = replay_file(&replay, &file, err);

    /* After an error too: the books are right up to the last whole message. */
    if (options->books && replay.market.messages && !file.capture.ambiguous)
        market_print(&replay.market, stdout);
    rc = output_close(replay.decisions, options->decisions, rc, err);
    if (!rc)
        print_counts(&replay, &file.capture);
    if (!rc)
        rc = capture_check_whole(&file.capture, err);
    itch_file_close(&file);
    hp_arena_destroy(&arena);
    return rc;
}
