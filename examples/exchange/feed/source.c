#include "feed/source.h"

#include <sys/stat.h>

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
    int rc = options->feed ? itch_file_open(&source->file, options->feed, err) : 0;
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

/* In the pool's order, not the index's: that is as short as the books were, whatever the capacity.
 */
static bool next_deletion(struct source *source, struct span *message)
{
    const struct resting_orders *resting = &source->market.resting;
    while (hp_pool_in_use(&resting->pool)) {
        uint64_t reference = source->references[source->delete_cursor++];
        const struct resting_slot *slot = resting_find(resting, reference);
        if (!slot->order)
            continue;
        source->deletion[0] = 'D';
        put16(source->deletion + ITCH_LOCATE,
              source->locate_of_book[resting_at(resting, slot)->book]);
        put64(source->deletion + ITCH_REFERENCE, reference);
        *message = (struct span){source->deletion, sizeof source->deletion};
        return true;
    }
    return false;
}

static int next_of_file(struct source *source, struct span *message, struct hp_error *err)
{
    if (!source->deleting) {
        int rc = itch_file_next(&source->file, message, err);
        if (rc || !source->repeats)
            return rc;
        source->deleting = true;
        source->delete_cursor = 0;
        source->passes++;
    }
    if (next_deletion(source, message))
        return 1;
    source->deleting = false;
    itch_file_close(&source->file);
    int rc = itch_file_open(&source->file, source->options.feed, err);
    return rc ? rc : itch_file_next(&source->file, message, err);
}

/* Keeps what the deletions will need of an order that the message has just brought to rest. */
static void remember(struct source *source, struct span message)
{
    unsigned char type = itch_is_readable(message) ? message.data[0] : 0;
    if (type != 'A' && type != 'F' && type != 'U')
        return;
    const struct resting_orders *resting = &source->market.resting;
    uint64_t reference =
        get64(message.data + (type == 'U' ? ITCH_REPLACE_REFERENCE : ITCH_REFERENCE));
    const struct resting_slot *slot = resting_find(resting, reference);
    if (slot->order)
        source->references[slot->order - 1] = reference;
    uint16_t locate = get16(message.data + ITCH_LOCATE);
    source->locate_of_book[source->market.book_by_locate[locate] - 1] = locate;
}

int source_next(struct source *source, struct span *message, struct hp_error *err)
{
    int rc = 1;
    if (source->options.feed)
        rc = next_of_file(source, message, err);
    else
        *message = generator_next(&source->generator, &source->market);

    struct market_event event;
    if (rc > 0 && !itch_apply(&source->market, *message, &event))
        return market_explain_stop(&source->market, err);
    if (rc > 0 && source->repeats)
        remember(source, *message);
    return rc;
}

void source_close(struct source *source)
{
    itch_file_close(&source->file);
    hp_arena_destroy(&source->arena);
}
