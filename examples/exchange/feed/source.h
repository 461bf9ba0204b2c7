/* The exchange's stream of messages: the generator's, or a file's over and over. Between two passes
 * of a file it deletes every live order or level, so that each pass starts from empty books.
 */
#ifndef SOURCE_H
#define SOURCE_H

#include "feed/deep_writer.h"
#include "feed/generator.h"
#include "feed/packets.h"
#include "offline/feed_file.h"

struct source_options {
    const char *feed; /* NULL for the generator */
    int market;       /* that is to be sent */
    uint64_t seed;
    uint64_t live_orders;
    struct capacities capacities; /* for a file */
};

struct source {
    struct source_options options;
    struct hp_arena arena;
    struct market market;
    struct generator generator;
    struct feed_file file;
    struct market_event event; /* of the latest message */
    bool repeats;              /* false for a pipe */
    bool deleting;
    uint64_t *references; /* of this pass, as many as the market has room for orders */
    size_t reference_count;
    size_t delete_cursor;
    uint64_t passes, messages;
    unsigned char deletion[32];
};

/* Call source_close() even after a failure. */
int source_open(struct source *source, const struct source_options *options, struct hp_error *err);

/* Returns 1 with a message that lasts until the next call, 0 at the end of a pipe, or -errno. */
int source_next(struct source *source, struct span *message, struct hp_error *err);

/* Gives the latest message to the writer, or for Nasdaq's feed straight to the writer's put(). */
void source_tell(const struct source *source, struct span message, struct deep_writer *writer);

void source_close(struct source *source);

#endif
