#include "feed/source.h"
#include "book/levels.h"
#include "venues/nasdaq/itch.h"

#include <sys/stat.h>

static bool has_levels(const struct source *source)
{
    return source->options.feed && source->file.format->has_levels;
}

int source_open(struct source *source, const struct source_options *options, struct hp_error *err)
{
    const struct hp_arena_opts memory = {.pages = HP_PAGES_TRANSPARENT,
                                         .allow = HP_ALLOW_UNLOCKED | HP_ALLOW_SMALLER_PAGES};
    size_t generated = options->feed ? 0 : options->live_orders;
    struct capacities capacities = options->capacities;
    if (generated)
        capacities = (struct capacities){GENERATOR_SYMBOLS, generated,
                                         (uint64_t)2 * GENERATOR_SYMBOLS + generated / 3};
    source->options = *options;

    struct stat status;
    source->repeats = options->feed && strcmp(options->feed, "-") != 0 &&
                      !stat(options->feed, &status) && S_ISREG(status.st_mode);
    int rc = options->feed ? feed_file_open(&source->file, NULL, options->feed, NULL, err) : 0;
    if (!rc && has_levels(source) && options->market != MARKET_IEX)
        rc = hp_error_set(err, -EINVAL, HP_CAUSE_ARGUMENT, "give both programs --market iex",
                          "%s has price levels, of which no feed of orders can be made",
                          options->feed);
    size_t references_bytes = source->repeats ? capacities.orders * sizeof(uint64_t) : 0;
    size_t total_bytes =
        references_bytes + market_footprint(&capacities) + generator_footprint(generated);
    if (!rc)
        rc = hp_arena_create(&source->arena, total_bytes, &memory, err);
    if (!rc)
        source->references = hp_arena_alloc(&source->arena, references_bytes, sizeof(uint64_t));
    if (!rc)
        rc = market_init(&source->market, &source->arena, &capacities, err);
    if (!rc && generated)
        generator_init(&source->generator, &source->arena, options->seed, generated);
    return rc;
}

/* A short file's orders are all in our list, which spares a search of the market's whole index. */
static bool next_deletion(struct source *source, struct span *message)
{
    struct market_order order;
    bool found = false;
    if (!market_order_count(&source->market))
        return false;
    while (!found && source->reference_count)
        found = market_find_order(&source->market, source->references[--source->reference_count],
                                  &order);
    if (!found && !market_next_order(&source->market, &source->delete_cursor, &order))
        return false;
    source->deletion[0] = 'D';
    put16(source->deletion + ITCH_LOCATE, order.book->locate);
    put64(source->deletion + ITCH_REFERENCE, order.reference);
    *message = (struct span){source->deletion, itch_length('D')};
    return true;
}

static bool next_level_deletion(struct source *source, struct span *message)
{
    const struct market *market = &source->market;
    for (; source->delete_cursor < market_book_count(market); source->delete_cursor++) {
        const struct book *book = market_book_at(market, (uint32_t)source->delete_cursor);
        enum side side = best_shares(book, BID) ? BID : ASK;
        if (!best_shares(book, side))
            continue;
        memset(source->deletion, 0, sizeof source->deletion);
        source->deletion[0] = side == BID ? DEEP_BID : DEEP_ASK;
        source->deletion[DEEP_CODE] = DEEP_ENDS_EVENT;
        memcpy(source->deletion + DEEP_SYMBOL, book->symbol, SYMBOL_BYTES);
        put_le64(source->deletion + DEEP_PRICE, best_price(book, side));
        *message = (struct span){source->deletion, deep_length(DEEP_BID)};
        return true;
    }
    return false;
}

static int read_message(struct source *source, struct span *message, struct hp_error *err)
{
    struct run run;
    int rc = feed_file_next(&source->file, &run, 1, err);
    if (rc > 0)
        *message = run_take(&run);
    return rc;
}

static int next_of_file(struct source *source, struct span *message, struct hp_error *err)
{
    if (!source->deleting) {
        int rc = read_message(source, message, err);
        if (rc || !source->repeats)
            return rc;
        source->deleting = true;
        source->delete_cursor = 0;
        source->passes++;
    }
    if ((has_levels(source) ? next_level_deletion : next_deletion)(source, message))
        return 1;
    source->deleting = false;
    source->reference_count = 0;
    feed_file_close(&source->file);
    int rc = feed_file_open(&source->file, source->file.format, source->options.feed, NULL, err);
    return rc ? rc : read_message(source, message, err);
}

static void remember(struct source *source, struct span message)
{
    unsigned char type = itch_is_readable(message) ? message.data[0] : 0;
    if ((type == 'A' || type == 'F' || type == 'U') &&
        source->reference_count < source->market.capacities.orders)
        source->references[source->reference_count++] =
            get64(message.data + (type == 'U' ? ITCH_REPLACE_REFERENCE : ITCH_REFERENCE));
}

/* Nobody here needs the trades once they have been told, so only the levels wait. */
static bool apply_deep(struct market *market, struct span message, struct market_event *event)
{
    if (!deep_apply(market, message, event))
        return false;
    struct book *book = (struct book *)event->book;
    if (!event->staging || book->is_mid_event)
        return true;
    FOR_EACH_STAGED(item, market, book) {
        if (!item->is_trade)
            market_set_level(market, book, item->side, item->price, item->shares);
    }
    market_drop_staged(market, book);
    return !market->exhausted;
}

int source_next(struct source *source, struct span *message, struct hp_error *err)
{
    int rc = 1;
    if (source->options.feed)
        rc = next_of_file(source, message, err);
    else
        *message = generator_next(&source->generator, &source->market);

    source->messages += rc > 0;
    if (rc > 0 &&
        !(has_levels(source) ? apply_deep : itch_apply)(&source->market, *message, &source->event))
        return market_explain_stop(&source->market, err);
    if (rc > 0 && source->repeats && !has_levels(source))
        remember(source, *message);
    return rc;
}

void source_tell(const struct source *source, struct span message, struct deep_writer *writer)
{
    if (source->options.market != MARKET_IEX)
        writer->put(writer->context, message);
    else
        (has_levels(source) ? deep_writer_pass_on : deep_writer_translate)(writer, message,
                                                                           &source->event);
}

void source_close(struct source *source)
{
    feed_file_close(&source->file);
    hp_arena_destroy(&source->arena);
}
