/* Records the engine's inputs for --inputs. */
#ifndef INPUTS_H
#define INPUTS_H

#include "engine/engine.h"
#include "engine/recording.h"

#include <hotpath/journal.h>

struct inputs {
    struct hp_journal journal;
    uint64_t lost; /* records. After the first, the run cannot be replayed and no more are kept */
    bool has_said_lost;
};

/* Begins a run after any that the file has. Sets the size of a record in opts itself. */
int inputs_open(struct inputs *inputs, const char *path, struct hp_journal_opts opts,
                const struct engine_parts *parts, struct hp_error *err);

/* Hot. The input's kind may be one of recording.h's too. */
void inputs_record(struct inputs *inputs, const struct input *input);

/* Harmless if all zero. Fails if any record was lost. */
int inputs_close(struct inputs *inputs, struct hp_error *err);

#endif
