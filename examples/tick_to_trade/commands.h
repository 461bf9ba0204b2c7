/* The program's commands. Each returns 0, or -errno with err filled. */
#ifndef COMMANDS_H
#define COMMANDS_H

#include "cli.h"
#include "host.h"
#include "market.h"

/* clang-format off */
#define CAPACITY_OPTIONS(c) \
    {"max-symbols", "N", "books", .number = &(c)->symbols, .min = 1, .max = 65536}, \
    {"max-orders", "N", "resting orders", .number = &(c)->orders, .min = 1, .max = 1e9}, \
    {"max-pages", "N", "pages of up to 15 price levels", .number = &(c)->pages, .min = 1, .max = 1e9}
/* clang-format on */

struct options {
    struct capacities capacities;
    bool books;
    const char *decisions;

    /* Live only. */
    struct host_options host;
    const char *housekeeping;
    const char *line;
    const char *gateway;
    double seconds;
    const char *report;
    const char *log;
    const char *ready;
};

int run_live(const struct options *options, struct hp_error *err);
int run_replay(const struct options *options, const char *path, struct hp_error *err);

#endif
