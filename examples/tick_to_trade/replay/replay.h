/* The books and the strategy on a file, with no clock and no network. */
#ifndef REPLAY_H
#define REPLAY_H

#include "app/options.h"

int run_replay(const struct options *options, const char *path, struct hp_error *err);

#endif
