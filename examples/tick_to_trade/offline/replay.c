#include "offline/replay.h"
#include "offline/playback.h"

#include <inttypes.h>

/* Accepts each request that is waiting, and fills none. Those that the replies lead to wait for the
 * next call, so that a strategy which answers each fate with an order cannot keep it here.
 */
static void accept_requests(struct playback *playback)
{
    for (size_t left = playback->end - playback->first; left; left--) {
        struct order order = playback_take_request(playback);
        struct reply reply = {order.old_id ? REPLY_REPLACED : REPLY_ACCEPTED,
                              .shares = order.shares, .price = order.price, .id = order.id,
                              .old_id = order.old_id};
        if (order.request != REQUEST_CANCEL)
            playback_reply(playback, reply);
        if (order.request == REQUEST_CANCEL || order.time_in_force_s == IMMEDIATE_OR_CANCEL)
            playback_reply(playback,
                           (struct reply){REPLY_CANCELED, .shares = ALL_SHARES, .id = order.id});
    }
}

static void run_timers(struct playback *playback, uint64_t until_ns)
{
    for (uint64_t due_ns; (due_ns = playback_next_timer_ns(playback)) <= until_ns;) {
        playback->now_ns = due_ns > playback->now_ns ? due_ns : playback->now_ns;
        if (playback_put(playback, INPUT_TIME, 0))
            accept_requests(playback);
    }
    playback->now_ns = until_ns > playback->now_ns ? until_ns : playback->now_ns;
}

static int play(struct playback *playback, struct hp_error *err)
{
    struct market *market = &playback->desk.engine.feeds.market;
    struct run run;
    int rc;
    while ((rc = feed_file_next(&playback->file, &run, PREFETCHED_MESSAGES, err)) > 0) {
        playback->file.format->prefetch(market, &run);
        for (uint64_t sequence = run.sequence; run.count; sequence++) {
            struct span message = run_take(&run);
            struct market_event event;
            run_timers(playback, playback_time_of(playback, message));
            if (!playback_apply(playback, message, sequence, &event))
                return market_explain_stop(market, err);
            if (playback->first < playback->end && (event.print_shares || event.crossed ||
                                                    (playback->strategy->on_book && event.book)))
                accept_requests(playback);
        }
        playback_end_run(playback);
        if (playback->file.format->has_levels)
            accept_requests(playback);
    }
    return rc;
}

int replay_feed(const struct engine_options *options, const char *path, const char *session,
                struct hp_error *err)
{
    static struct playback playback;
    const struct capture *capture = &playback.file.capture;
    memset(&playback, 0, sizeof playback);
    int rc = playback_open(&playback, options, path, session, err);
    playback.desk.engine.orders.gateway.is_unchecked = true;
    if (!rc)
        rc = play(&playback, err);
    if (!rc && capture->port)
        fprintf(stderr, "sessions=1 messages_missing=%" PRIu64 " frames_skipped=%" PRIu64 " ",
                capture->missing, capture_skipped(capture));
    if (!rc)
        desk_print_counts(&playback.desk);
    rc = playback_close(&playback, options, rc, err);
    return rc ? rc : capture_check_whole(capture, err);
}
