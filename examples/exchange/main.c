#include "common/options.h"
#include "exchange.h"
#include "feed/day_file.h"
#include "venues/table.h"

#include <hotpath/placement.h>

static const char usage[] = "usage: exchange [OPTION...]\n"
                            "       exchange write FILE [OPTION...]\n"
                            "       exchange summarize FOLDER [OPTION...]\n"
                            "       exchange cpus [OPTION...]\n\n"
                            "Sends a feed on a schedule, matches the trader's orders, and\n"
                            "times each from when its tick was due.";

static const char cpus_usage[] =
    "usage: exchange cpus [OPTION...]\n\n"
    "Prints the best CPUs for a run: the trader's, the exchange's, and any left for housekeeping.";

static const char write_usage[] =
    "usage: exchange write FILE [OPTION...]\n\n"
    "Writes the messages that a run would send, as a BinaryFILE or for IEX a capture.\n"
    "FILE may be - for standard output.";

static const char summarize_usage[] =
    "usage: exchange summarize FOLDER [OPTION...]\n\n"
    "Joins trader.json and exchange.json into run.json, prints it, and fails if anything was lost.";

/* clang-format off */
#define SOURCE_OPTIONS(s) \
    {"feed", "FILE", "a BinaryFILE or a capture, repeated (the generator)", .text = &(s)->feed}, \
    MARKET_OPTION(&(s)->market, "the feed's format (the first)"), \
    {"seed", "N", "of the generator", .number = &(s)->seed, .max = 1e15}, \
    {"live-orders", "N", "how far the generator fills the books", .number = &(s)->live_orders, \
     .min = 1, .max = 1e8}, \
    CAPACITY_OPTIONS(&(s)->capacities)

#define LOAD_OPTIONS(o) \
    {"pace", "fixed|poisson|bursty", "how they are spread (fixed)", .choice = &(o)->pace}, \
    {"burst", "N", "packets in a burst", .number = &(o)->burst, .min = 1, .max = 1048576}, \
    {"max-behind-ms", "N", "drop a packet that is further overdue", .number = &(o)->max_behind_ms, .min = 1, .max = 1e8}, \
    {"window", "N", "close the loop: wait while so many packets are unfinished", .number = &(o)->window, .max = 32768}, \
    {"trace", "FILE", "add each order's stamps to it", .text = &(o)->trace}, \
    {"echo-trace", "FILE", "likewise for the probes", .text = &(o)->echo_trace}

#define PERCENT(name, help, value) {name, "PERCENT", help, .real = (value), .max = 100}
#define LINE_FAULT_OPTIONS(line, f) \
    PERCENT("drop-" line, "of line " line "'s packets are lost", &(f)->drop), \
    PERCENT("duplicate-" line, "come twice", &(f)->duplicate), \
    PERCENT("reorder-" line, "come after the next one", &(f)->reorder), \
    PERCENT("delay-" line, "come late", &(f)->delay)

#define FAULT_OPTIONS(f) \
    LINE_FAULT_OPTIONS("a", &(f)->lines[0]), \
    LINE_FAULT_OPTIONS("b", &(f)->lines[1]), \
    {"delay-us", "N", "how late", .number = &(f)->delay_us, .max = 1e6}, \
    PERCENT("drop-both", "of packets are lost on both lines", &(f)->drop_both), \
    PERCENT("drop-replies", "of the replies to re-requests are lost", &(f)->drop_replies), \
    {"drop-last", NULL, "the last packet is lost on both lines", .flag = &(f)->drop_last}, \
    {"repack", NULL, "line B packs the messages differently", .flag = &(f)->repack}
/* clang-format on */

static int write_day(int argc, char **argv, struct source_options *source)
{
    struct hp_error err;
    uint64_t count = 1000000;
    const struct cli_option table[] = {
        {"messages", "N", "how many", .number = &count, .min = 1, .max = 1e12},
        SOURCE_OPTIONS(source),
        {0},
    };
    const char *path = cli_parse(argc, argv, write_usage, "FILE", table);
    return cli_finish(day_file_write(source, path, count, &err), &err);
}

static int summarize(int argc, char **argv)
{
    struct hp_error err;
    const char *link = "an unnamed link";
    const char *commit = "unknown";
    uint64_t status = 0;
    const struct cli_option table[] = {
        {"link", "TEXT", "what joined the two programs", .text = &link},
        {"commit", "TEXT", "what they were built from", .text = &commit},
        {"trader-status", "N", "its exit status; unless 0, its report may be missing",
         .number = &status, .max = 255},
        {0},
    };
    const char *folder = cli_parse(argc, argv, summarize_usage, "FOLDER", table);
    return cli_finish(summarize_run(folder, link, commit, status, &err), &err);
}

/* With only two cores, the exchange takes the one that was proposed for housekeeping. */
static int place(uint64_t cpus[2], struct hp_error *err)
{
    struct hp_placement placement;
    bool has_three = !hp_placement_propose(&placement, NULL, 2, NULL, NULL);
    int rc = has_three ? 0 : hp_placement_propose(&placement, NULL, 1, NULL, err);
    if (rc)
        return rc;
    int other = hp_cpuset_next(has_three ? &placement.hot : &placement.housekeeping, -1);
    cpus[0] = (uint64_t)hp_cpuset_next(&placement.hot, has_three ? other : -1);
    cpus[1] = (uint64_t)other;
    return 0;
}

static int print_cpus(int argc, char **argv)
{
    struct hp_error err;
    uint64_t cpus[2] = {ANY_CPU, ANY_CPU};
    const struct cli_option table[] = {
        {"trader-cpu", "N", "if it is chosen already", .number = &cpus[0], .max = 1e9},
        {"exchange-cpu", "N", "likewise", .number = &cpus[1], .max = 1e9},
        {0},
    };
    cli_parse(argc, argv, cpus_usage, NULL, table);
    int rc = cpus[0] == ANY_CPU || cpus[1] == ANY_CPU ? place(cpus, &err) : 0;
    if (rc)
        return cli_finish(rc, &err);

    static char list[HP_MAX_CPUS * 5];
    struct hp_placement placement = {.hot = {{0}}};
    hp_cpuset_add(&placement.hot, (int)cpus[0]);
    hp_cpuset_add(&placement.hot, (int)cpus[1]);
    if (!hp_placement_complete(&placement, NULL, NULL))
        hp_cpuset_format(&placement.housekeeping, list, sizeof list);
    printf("%d %d %s\n", (int)cpus[0], (int)cpus[1], list);
    return cli_finish(0, &err);
}

int main(int argc, char **argv)
{
    struct hp_error err;
    struct exchange_options o = {
        .host = {.cpu = 0},
        .source = {.seed = 1, .live_orders = 20000, .capacities = DAY_CAPACITIES},
        .faults = {.delay_us = 500},
        .venue = {.reject = 1},
        .line = DEFAULT_LINE,
        .gateway = DEFAULT_GATEWAY,
        .trader = DEFAULT_TRADER,
        .rate = 20000,
        .burst = 16,
        .max_behind_ms = 1000,
        .seconds = 5,
    };

    if (argc > 1 && !strcmp(argv[1], "write"))
        return write_day(argc - 1, argv + 1, &o.source);
    if (argc > 1 && !strcmp(argv[1], "cpus"))
        return print_cpus(argc - 1, argv + 1);
    if (argc > 1 && !strcmp(argv[1], "summarize"))
        return summarize(argc - 1, argv + 1);

    const struct cli_option table[] = {
        {"line", "IP:PORT", "where the feed goes", .text = &o.line},
        {"line-b", "IP:PORT", "where its second copy goes", .text = &o.line_b},
        {"gateway", "IP:PORT", "where orders and re-requests arrive", .text = &o.gateway},
        {"trader", "IP:PORT", "where the answers to re-requests go", .text = &o.trader},
        {"snapshot", "IP:PORT", "where to serve GLIMPSE snapshots", .text = &o.snapshot},
        ORDER_OPTIONS(&o.orders, &o.venue.version, order_protocol_names),
        {"rate", "N", "packets a second, probes included", .number = &o.rate, .min = 1, .max = 1e7},
        LOAD_OPTIONS(&o),
        {"seconds", "N", "how long", .real = &o.seconds, .min = 0.001, .max = 86400},
        SOURCE_OPTIONS(&o.source),
        {"answer-every", "N", "want each Nth probe answered, not those that mirror an order",
         .number = &o.answer_every, .max = 1e9},
        FAULT_OPTIONS(&o.faults),
        PERCENT("reject", "of orders are rejected", &o.venue.reject),
        PERCENT("rare-replies", "of orders are followed by a break, a late fill or the like",
                &o.venue.rare),
        {"cut-after", "N", "drop the TCP session at that order", .number = &o.venue.cut_after,
         .max = 1e15},
        HOST_OPTIONS(&o.host),
        {"report", "FILE", "write the results there, not to standard output", .text = &o.report},
        {0},
    };
    cli_parse(argc, argv, usage, NULL, table);
    return cli_finish(exchange_run(&o, &err), &err);
}
