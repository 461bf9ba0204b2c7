/* Drives the engine from a recorded feed, on the feed's own time. The caller plays the venue.
 *
 * A message takes one latency to reach the strategy, a request takes one to reach the venue, and
 * its reply takes another. By the time that reply arrives, the strategy's books are just those that
 * the venue had when it took the request. So one set of books serves both: the venue takes each
 * request two latencies after it was sent, and its replies arrive at once.
 */
#ifndef PLAYBACK_H
#define PLAYBACK_H

#include "engine/options.h"
#include "engine/positions.h"
#include "offline/desk.h"
#include "offline/feed_file.h"

struct playback {
    struct desk desk;
    struct feed_file file;
    struct settings settings;
    struct positions positions;
    const struct strategy *strategy;
    uint64_t latency_ns;
    uint64_t now_ns; /* the strategy's; the venue's is one latency less */
    bool has_started;

    /* The requests that are on their way, oldest first. */
    struct sent_request {
        struct order order;
        uint64_t due_ns;
    } * requests;
    size_t first, end, capacity;
};

/* Needs a zeroed playback. session may be NULL. Call playback_close() even after a failure. */
int playback_open(struct playback *playback, const struct engine_options *options, const char *path,
                  const char *session, struct hp_error *err);

/* The time at which the strategy sees a message. The first that has one starts the strategy. It
 * can lie before now_ns, which must not go back.
 */
uint64_t playback_time_of(struct playback *playback, struct span message);

/* When the engine next needs to hear the time: for a timer, or to send the cancels that it owes. */
static inline uint64_t playback_next_timer_ns(const struct playback *playback)
{
    const struct order_entry *orders = &playback->desk.engine.orders;
    return least(hp_timers_next_ns(&orders->context.timers),
                 gateway_next_sweep_ns(&orders->gateway));
}

/* When the venue takes the next request, or UINT64_MAX. */
static inline uint64_t playback_next_request_ns(const struct playback *playback)
{
    return playback->first < playback->end ? playback->requests[playback->first].due_ns
                                           : UINT64_MAX;
}

static inline struct order playback_take_request(struct playback *playback)
{
    return playback->requests[playback->first++].order;
}

/* These give the engine an input at now_ns. The first returns whether the input changed anything,
 * and the last returns false once the market has reached a capacity.
 */
bool playback_put(struct playback *playback, enum input_kind kind, unsigned detail);
void playback_reply(struct playback *playback, struct reply reply);

static inline bool playback_apply(struct playback *playback, struct span message, uint64_t sequence,
                                  struct market_event *event)
{
    struct feed_handler *feeds = &playback->desk.engine.feeds;
    feeds->tick.now_ns = feeds->tick.fresh_ns = playback->now_ns;
    return feed_handler_apply(feeds, message, sequence, event);
}

/* After each run of messages from the file. */
static inline void playback_end_run(struct playback *playback)
{
    if (feed_file_ends_packet(&playback->file))
        feed_handler_end_packet(&playback->desk.engine.feeds);
}

/* Prints the books if the options ask. Returns rc if that is an error, or else any error in
 * writing. */
int playback_close(struct playback *playback, const struct engine_options *options, int rc,
                   struct hp_error *err);

#endif
