/* The options of every way to run the engine. */
#ifndef ENGINE_OPTIONS_H
#define ENGINE_OPTIONS_H

#include "book/market.h"
#include "common/options.h"

/* A live trader then takes the first, and a recorded feed is known by its content. */
#define ANY_MARKET (-1)

struct engine_options {
    const char *strategy;
    struct cli_list configs, assignments;
    const char *positions;
    int market; /* an index into the table of feeds, or ANY_MARKET */
    struct capacities capacities;
    bool books;
    const char *decisions;
};

/* clang-format off */
#define DEFAULT_ENGINE_OPTIONS {.strategy = "follow", .market = ANY_MARKET, .capacities = DAY_CAPACITIES}

#define ENGINE_OPTIONS(o) \
    {"strategy", "NAME", "one of those in strategies/", .text = &(o)->strategy}, \
    {"config", "FILE", "limits and the strategy's settings, as in settings.ini; a later one overrides", .list = &(o)->configs}, \
    {"set", "SECTION.NAME=VALUE", "one such setting, which overrides the files", .list = &(o)->assignments}, \
    {"positions", "FILE", "those at the start of the day, as CSV: symbol,shares[,cost]", .text = &(o)->positions}, \
    {"books", NULL, "print the final books as CSV", .flag = &(o)->books}, \
    {"decisions", "FILE", "write the orders as CSV", .text = &(o)->decisions}, \
    CAPACITY_OPTIONS(&(o)->capacities)
/* clang-format on */

#endif
