/* `tick-to-trade replay`: the engine on a file, with no network. */
#ifndef REPLAY_H
#define REPLAY_H

#include "engine/options.h"

/* replay.c: a recorded feed. No order is checked or filled. session may be NULL. Fails, after
 * printing the books, if any message is missing from them.
 */
int replay_feed(const struct engine_options *options, const char *path, const char *session,
                struct hp_error *err);

/* replay_inputs.c: what --inputs recorded. Fails if the engine decides otherwise than it did. The
 * options' strategy may be NULL, and their settings and capacities are not used.
 */
int replay_inputs(const struct engine_options *options, const char *path, struct hp_error *err);

#endif
