#include "commands.h"

#include <string.h>

static const char usage[] = "usage: tick-to-trade [OPTION...]\n"
                            "       tick-to-trade replay FILE [OPTION...]\n\n"
                            "Keeps books from an ITCH 5.0 feed over MoldUDP64, and answers trades\n"
                            "with OUCH 4.2 orders. examples/run.sh runs it against the exchange.";

static const char replay_usage[] =
    "usage: tick-to-trade replay FILE [OPTION...]\n\n"
    "Streams a BinaryFILE, plain or gzip, through the books and the strategy, and sends nothing.\n"
    "FILE may be - for standard input.";

/* clang-format off */
#define COMMON_OPTIONS(o) \
    {"books", NULL, "print the final books as CSV", .flag = &(o)->books}, \
    {"decisions", "FILE", "write the orders as CSV", .text = &(o)->decisions}, \
    CAPACITY_OPTIONS(&(o)->capacities)
/* clang-format on */

int main(int argc, char **argv)
{
    struct hp_error err;
    struct options o = {.capacities = DAY_CAPACITIES,
                        .host = {.cpu = ANY_CPU},
                        .line = "127.0.0.1:26477",
                        .gateway = "127.0.0.1:26478"};

    if (argc > 1 && !strcmp(argv[1], "replay")) {
        const struct cli_option table[] = {COMMON_OPTIONS(&o), {0}};
        const char *path = cli_parse(argc - 1, argv + 1, replay_usage, "FILE", table);
        return cli_finish(run_replay(&o, path, &err), &err);
    }

    const struct cli_option table[] = {
        {"line", "[SOURCE@]IP:PORT", "where the feed arrives", .text = &o.line},
        {"gateway", "IP:PORT", "where orders go", .text = &o.gateway},
        {"seconds", "N", "stop by then, if the session has not ended", .real = &o.seconds,
         .min = 0.001, .max = 1e7},
        {"housekeeping", "LIST", "the other thread's CPUs (all but the hot core)",
         .text = &o.housekeeping},
        HOST_OPTIONS(&o.host),
        {"report", "FILE", "write the results there, not to standard output", .text = &o.report},
        {"log", "FILE", "write the log there, not to standard error", .text = &o.log},
        {"ready", "FILE", "create it once the feed is being read", .text = &o.ready},
        COMMON_OPTIONS(&o),
        {0},
    };
    cli_parse(argc, argv, usage, NULL, table);
    return cli_finish(run_live(&o, &err), &err);
}
