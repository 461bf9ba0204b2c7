#include "offline/backtest.h"
#include "common/units.h"
#include "offline/matcher.h"
#include "offline/scorecard.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

#define PROGRESS_MESSAGES (1 << 18)

/* A feed's parts may stamp their messages a little out of order. */
#define MAX_STEP_BACK_NS NS_PER_S

/* Replies arrive at once, so the account's open orders are the venue's too. Each has its match for
 * the matcher at the same index.
 */
struct backtest {
    struct playback playback;
    struct matcher matcher;
    struct scorecard scorecard;
    struct account *account;
    uint64_t matches;
    struct matched_order orders[MAX_OPEN_ORDERS];
};

static const struct open_order *open_order_of(const struct backtest *backtest,
                                              const struct matched_order *order)
{
    return &backtest->account->orders[order - backtest->orders];
}

static void on_fill(void *context, struct matched_order *order, uint32_t shares, uint32_t price,
                    bool is_maker)
{
    struct backtest *backtest = context;
    struct reply fill = {REPLY_FILLED,
                         (uint8_t)order->side,
                         .is_maker = is_maker,
                         .shares = shares,
                         .price = price,
                         .id = open_order_of(backtest, order)->id,
                         .match = ++backtest->matches,
                         .venue_ns = backtest->playback.now_ns - backtest->playback.latency_ns};
    memcpy(fill.symbol, order->book->symbol, SYMBOL_BYTES);
    scorecard_on_fill(&backtest->scorecard, &fill, !open_order_of(backtest, order)->filled);
    playback_reply(&backtest->playback, fill);
    scorecard_on_time(&backtest->scorecard, fill.venue_ns);
}

static void on_expiry(void *context, struct matched_order *order)
{
    struct backtest *backtest = context;
    playback_reply(&backtest->playback, (struct reply){REPLY_CANCELED, .shares = order->shares,
                                                       .id = open_order_of(backtest, order)->id});
}

/* A request for an order that has closed meanwhile is ignored. A replacement loses the shares that
 * were filled while it was on its way.
 */
static void take_request(struct backtest *backtest, const struct order *request)
{
    const struct open_order *open =
        account_find(backtest->account, request->old_id ? request->old_id : request->id);
    if (!open)
        return;
    struct matched_order *order = &backtest->orders[open - backtest->account->orders];
    matcher_remove(&backtest->matcher, order);
    if (request->request == REQUEST_CANCEL) {
        on_expiry(backtest, order);
        return;
    }
    uint32_t filled_since = open->filled - request->filled;
    *order = (struct matched_order){
        open->book, open->side, request->price, request->time_in_force_s,
        .shares = request->shares > filled_since ? request->shares - filled_since : 0};
    backtest->scorecard.orders_entered += !request->old_id;
    playback_reply(&backtest->playback,
                   (struct reply){request->old_id ? REPLY_REPLACED : REPLY_ACCEPTED,
                                  .shares = order->shares, .price = order->price, .id = request->id,
                                  .old_id = request->old_id});
    matcher_enter(&backtest->matcher, order, backtest->playback.now_ns);
}

static void move_to(struct backtest *backtest, uint64_t now_ns)
{
    struct playback *playback = &backtest->playback;
    playback->now_ns = now_ns > playback->now_ns ? now_ns : playback->now_ns;
    scorecard_on_time(&backtest->scorecard, playback->now_ns - playback->latency_ns);
}

/* All that happens before a message. A request that arrives at the very time of a message comes
 * after it.
 */
static void run_until(struct backtest *backtest, uint64_t until_ns)
{
    struct playback *playback = &backtest->playback;
    for (;;) {
        uint64_t request_ns = playback_next_request_ns(playback);
        uint64_t timer_ns =
            least(playback_next_timer_ns(playback), hp_timers_next_ns(&backtest->matcher.expiries));
        if (HP_LIKELY(request_ns >= until_ns && timer_ns > until_ns) || cli_interrupted())
            return;
        move_to(backtest, least(request_ns, timer_ns));
        if (request_ns < timer_ns) {
            struct order request = playback_take_request(playback);
            take_request(backtest, &request);
        } else {
            matcher_on_time(&backtest->matcher, playback->now_ns);
            playback_put(playback, INPUT_TIME, 0);
        }
    }
}

/* The strategy sends no more, and the requests that are on their way meet the last books. */
static void end_day(struct backtest *backtest)
{
    struct playback *playback = &backtest->playback;
    uint64_t *halted_count = &playback->desk.engine.orders.gateway.verdicts[REFUSED_HALTED];
    uint64_t halted_before = *halted_count;
    backtest->scorecard.feed_end_ns = playback->now_ns - playback->latency_ns;
    playback_put(playback, INPUT_HALT, HALT_STOP);
    while (playback->first < playback->end) {
        move_to(backtest, playback_next_request_ns(playback));
        struct order request = playback_take_request(playback);
        take_request(backtest, &request);
    }
    *halted_count = halted_before; /* the end of the feed is no refusal */
    scorecard_end(&backtest->scorecard, playback->now_ns - playback->latency_ns);
}

static void show_progress(const struct backtest *backtest, uint64_t messages)
{
    int percent = feed_file_percent(&backtest->playback.file);
    uint64_t seconds = backtest->playback.now_ns % NS_PER_DAY / NS_PER_S;
    fprintf(stderr, "\r%02u:%02u:%02u  %" PRIu64 " messages  %" PRIu64 " fills",
            (unsigned)(seconds / 3600), (unsigned)(seconds / 60 % 60), (unsigned)(seconds % 60),
            messages, backtest->matches);
    if (percent >= 0)
        fprintf(stderr, "  %d%%", percent);
}

static int refuse_step_back(const struct playback *playback, uint64_t sequence, uint64_t step_ns,
                            struct hp_error *err)
{
    return hp_error_set(err, -EPROTO, HP_CAUSE_FORMAT, "a backtest takes one day, in order",
                        "the time in %s goes back by %.3f s at message %" PRIu64,
                        playback->file.path, (double)step_ns / NS_PER_S, sequence);
}

static int take_run(struct backtest *backtest, struct run *run, struct hp_error *err)
{
    struct playback *playback = &backtest->playback;
    playback->file.format->prefetch(&playback->desk.engine.feeds.market, run);
    for (uint64_t sequence = run->sequence; run->count; sequence++) {
        struct span message = run_take(run);
        struct market_event event;
        uint64_t seen_ns = playback_time_of(playback, message);
        if (HP_UNLIKELY(seen_ns > playback->latency_ns &&
                        seen_ns + MAX_STEP_BACK_NS < playback->now_ns) &&
            !playback->file.format->has_unordered_times)
            return refuse_step_back(playback, sequence, playback->now_ns - seen_ns, err);
        if (HP_LIKELY(playback->has_started)) {
            run_until(backtest, seen_ns);
            move_to(backtest, seen_ns);
        }
        if (!playback_apply(playback, message, sequence, &event))
            return market_explain_stop(&playback->desk.engine.feeds.market, err);
        matcher_on_event(&backtest->matcher, &event);
    }
    playback_end_run(playback);
    return cli_interrupted()
               ? hp_error_set(err, -EINTR, HP_CAUSE_SYSTEM, NULL, "stopped by a signal")
               : 0;
}

static int play(struct backtest *backtest, struct hp_error *err)
{
    struct playback *playback = &backtest->playback;
    bool shows_progress = isatty(STDERR_FILENO);
    uint64_t progress_at = 0;
    struct run run;
    int rc;
    while ((rc = feed_file_next(&playback->file, &run, PREFETCHED_MESSAGES, err)) > 0) {
        if ((rc = take_run(backtest, &run, err)))
            break;
        if (shows_progress && run.sequence > progress_at) {
            show_progress(backtest, run.sequence - 1);
            progress_at = run.sequence + PROGRESS_MESSAGES;
        }
    }
    if (shows_progress)
        fputs("\r\033[K", stderr);
    if (!rc)
        rc = capture_check_whole(&playback->file.capture, err);
    if (!rc && playback->desk.engine.orders.gateway.orders_unsent)
        rc = hp_error_set(err, -ENOMEM, HP_CAUSE_NO_SPACE, NULL,
                          "no memory for the requests on their way");
    return rc ? rc : matcher_check(&backtest->matcher, err);
}

int run_backtest(const struct engine_options *engine_options,
                 const struct backtest_options *options, const char *path, struct hp_error *err)
{
    static struct backtest backtest;
    struct playback *playback = &backtest.playback;
    struct engine *engine = &playback->desk.engine;
    memset(&backtest, 0, sizeof backtest);
    playback->latency_ns = options->latency_us * NS_PER_US;
    backtest.account = &engine->orders.gateway.account;
    int rc = scorecard_prepare_folder(options, err);
    if (rc)
        return rc;
    rc = playback_open(playback, engine_options, path, options->session, err);
    if (!rc)
        rc = scorecard_check_decisions(options, engine_options->decisions, err);
    if (!rc)
        rc = matcher_open(&backtest.matcher, &engine->feeds.market, MAX_OPEN_ORDERS,
                          (struct matcher_calls){on_fill, on_expiry, &backtest}, err);
    if (!rc && !(rc = scorecard_open(&backtest.scorecard, playback, options, err))) {
        rc = play(&backtest, err);
        if (playback->has_started)
            end_day(&backtest);
        rc = output_close(playback->desk.decisions, engine_options->decisions, rc, err);
        playback->desk.decisions = NULL;
        rc = scorecard_close(&backtest.scorecard, engine_options->books ? stderr : stdout, rc, err);
    }
    const char *fault = gateway_fault(&engine->orders.gateway);
    if (!rc && fault)
        rc = hp_error_set(err, -ECANCELED, HP_CAUSE_SYSTEM, NULL, "trading was halted: %s", fault);
    matcher_close(&backtest.matcher);
    return playback_close(playback, engine_options, rc, err);
}
