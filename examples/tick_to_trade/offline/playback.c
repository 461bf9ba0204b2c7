#include "offline/playback.h"
#include "engine/settings_file.h"
#include "venues/table.h"

#include <errno.h>
#include <stdlib.h>

static uint64_t read_time(struct order_driver *driver)
{
    return ((struct playback *)driver)->now_ns;
}

static bool make_room(struct playback *playback)
{
    size_t count = playback->end - playback->first;
    if (2 * count >= playback->capacity) {
        size_t capacity = 2 * playback->capacity + 1024;
        struct sent_request *requests =
            reallocarray(playback->requests, capacity, sizeof *requests);
        if (!requests)
            return false;
        playback->requests = requests;
        playback->capacity = capacity;
    }
    memmove(playback->requests, playback->requests + playback->first,
            count * sizeof *playback->requests);
    playback->first = 0;
    playback->end = count;
    return true;
}

static enum sending send_request(struct order_driver *driver, const struct order *order)
{
    struct playback *playback = (struct playback *)driver;
    if (playback->end == playback->capacity && !make_room(playback))
        return NOT_SENT;
    playback->requests[playback->end++] =
        (struct sent_request){*order, playback->now_ns + 2 * playback->latency_ns};
    desk_write_decision(&playback->desk, order);
    return SENT;
}

/* With no risk checks, the decisions are all that the strategy wanted. */
static void note_refused(struct order_driver *driver, const struct order *order)
{
    struct desk *desk = (struct desk *)driver;
    if (desk->engine.orders.gateway.is_unchecked)
        desk_write_decision(desk, order);
}

int playback_open(struct playback *playback, const struct engine_options *options, const char *path,
                  const char *session, struct hp_error *err)
{
    playback->desk.driver = (struct order_driver){read_time, send_request, note_refused};
    int rc = strategy_find(&playback->strategy, options->strategy, err);
    if (rc)
        return rc;
    playback->settings = settings_initial(playback->strategy);
    rc = settings_load(&playback->settings, playback->strategy, &options->configs,
                       &options->assignments, NULL, err);
    if (!rc && options->positions)
        rc = positions_read(&playback->positions, options->positions, err);
    if (!rc && playback->positions.count > options->capacities.symbols)
        rc = hp_error_set(err, -E2BIG, HP_CAUSE_ARGUMENT, "raise --max-symbols",
                          "there are positions in %zu symbols", playback->positions.count);
    if (!rc)
        rc = feed_file_open(&playback->file,
                            options->market == ANY_MARKET ? NULL : feed_formats[options->market],
                            path, session, err);
    if (!rc)
        rc = desk_open(&playback->desk,
                       (struct engine_parts){playback->strategy, playback->file.format,
                                             order_protocols[0]->bounds, options->capacities,
                                             .feed_lacks_us = true},
                       err);
    rc = rc ? rc : output_check(options->decisions, path, err);
    rc = rc ? rc : output_check(options->decisions, options->positions, err);
    for (size_t i = 0; !rc && i < options->configs.count; i++)
        rc = output_check(options->decisions, options->configs.items[i], err);
    return rc ? rc : desk_open_decisions(&playback->desk, options->decisions, err);
}

static bool put(struct playback *playback, enum input_kind kind, unsigned detail, const void *bytes,
                size_t size)
{
    return engine_take(&playback->desk.engine,
                       &(struct input){(uint8_t)kind, (uint8_t)detail, playback->now_ns,
                                       playback->now_ns, .bytes = {bytes, size}});
}

bool playback_put(struct playback *playback, enum input_kind kind, unsigned detail)
{
    return put(playback, kind, detail, NULL, 0);
}

void playback_reply(struct playback *playback, struct reply reply)
{
    put(playback, INPUT_REPLY, 0, &reply, sizeof reply);
}

uint64_t playback_time_of(struct playback *playback, struct span message)
{
    const struct feed_format *format = playback->file.format;
    uint64_t seen_ns = format->time_ns(message) + playback->latency_ns;
    if (HP_UNLIKELY(!playback->has_started) && format->is_readable(message)) {
        playback->has_started = true;
        playback->now_ns = seen_ns;
        put(playback, INPUT_SETTINGS, 0, &playback->settings, sizeof playback->settings);
        for (size_t i = 0; i < playback->positions.count; i++)
            put(playback, INPUT_POSITION, 0, &playback->positions.items[i],
                sizeof(struct position));
        playback_put(playback, INPUT_SESSION, SESSION_CAUGHT_UP);
        playback_put(playback, INPUT_START, 0);
    }
    return seen_ns;
}

/* It may be mistyped. */
static void say_if_unknown(const struct market *market, const char *symbol, const char *what)
{
    if (!market_find(market, symbol))
        fprintf(stderr, "%s has %s, but no book in this feed\n", text_of_symbol(symbol).text, what);
}

int playback_close(struct playback *playback, const struct engine_options *options, int rc,
                   struct hp_error *err)
{
    /* After an error too: the books are right up to the last whole message. */
    const struct market *market = &playback->desk.engine.feeds.market;
    if (options->books && market->messages && !playback->file.capture.ambiguous)
        market_print(market, stdout);
    for (uint32_t index = 0; market->overpriced && index < market_book_count(market); index++)
        if (market_book_at(market, index)->halts & OVERPRICED)
            fprintf(stderr, "%s has a price that the book cannot hold, so it was untradable\n",
                    text_of_symbol(market_book_at(market, index)->symbol).text);
    for (size_t i = 0; !rc && i < playback->positions.count; i++)
        say_if_unknown(market, playback->positions.items[i].symbol, "a position");
    for (size_t i = 0; !rc && i < playback->settings.sections.count; i++)
        say_if_unknown(market, playback->settings.sections.items[i].symbol, "limits of its own");
    feed_file_close(&playback->file);
    sections_free(playback->settings.sections);
    free(playback->positions.items);
    free(playback->requests);
    return desk_close(&playback->desk, options->decisions, rc, err);
}
