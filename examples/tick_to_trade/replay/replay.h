/* The books and the strategy on a file, with no clock and no network. */
#ifndef REPLAY_H
#define REPLAY_H

#include "app/options.h"

/* session may be NULL. Fails, after printing the books, if any message is missing from them. */
int run_replay(const struct options *options, const char *path, const char *session,
               struct hp_error *err);

#endif
