/* Setting the exchange up, and its report. */
#include "exchange.h"
#include "cli.h"
#include "report.h"

#include <hotpath/affinity.h>

/* The ledger holds at least a second of packets, and at least this many. */
#define MIN_LEDGER_ENTRIES 65536

static int take_memory(struct exchange *exchange, struct hp_error *err)
{
    struct hp_hist *hists[] = {&exchange->wire_to_wire, &exchange->echo, &exchange->lateness};
    size_t entries = MIN_LEDGER_ENTRIES;
    while (entries < exchange->options->rate)
        entries *= 2;
    size_t ledger_bytes = entries * sizeof(struct ledger_entry);
    int rc = host_arena(&exchange->host, &exchange->arena,
                        ledger_bytes + 3 * hp_hist_footprint(NULL), "the measurements", err);
    if (rc)
        return rc;
    exchange->ledger.entries = hp_arena_alloc(&exchange->arena, ledger_bytes, sizeof(uint64_t));
    exchange->ledger.mask = entries - 1;
    for (size_t i = 0; !rc && i < 3; i++)
        rc = hp_hist_init(hists[i], &exchange->arena, NULL, err);
    return rc;
}

static int set_up(struct exchange *exchange, struct hp_error *err)
{
    const struct exchange_options *options = exchange->options;
    struct hp_line gateway = {0};
    struct hp_endpoint line;
    struct hp_routes routes = {
        .lines = &gateway, .line_count = 1, .destinations = &line, .destination_count = 1};

    int rc = hp_endpoint_parse(&line, options->line, err);
    if (!rc)
        rc = hp_endpoint_parse(&gateway.to, options->gateway, err);
    if (!rc)
        rc = host_open(&exchange->host, &options->host, err);
    if (!rc)
        rc = hp_thread_pin(exchange->host.cpu, err);
    if (!rc)
        rc = host_open_port(&exchange->host, routes, err);
    if (!rc)
        rc = take_memory(exchange, err);
    if (!rc)
        rc = source_open(&exchange->source, &options->source, err);
    return rc ? rc : host_lock_thread(&exchange->host, err);
}

static json_t *make_report(struct exchange *exchange)
{
    const struct exchange_options *options = exchange->options;
    const char *path = options->source.feed;
    json_t *feed =
        path ? json_string(basename(path))
             : json_sprintf("generated, seed %llu", (unsigned long long)options->source.seed);
    json_t *report = host_report(&exchange->host);
    json_object_update_new(
        report,
        REPORT_COUNTS({"rate", options->rate}, {"messages", exchange->next_sequence - 1},
                      {"passes", exchange->source.passes}, {"packets", exchange->packets_sent},
                      {"packets_unsent", exchange->packets_planned - exchange->packets_sent},
                      {"packets_unknown", exchange->packets_unknown},
                      {"orders_received", exchange->orders_received},
                      {"orders_untimed", exchange->orders_untimed},
                      {"answers_wanted", exchange->answers_wanted},
                      {"answers_received", exchange->answers_received}));
    json_object_update_new(report,
                           json_pack("{sf so? so so so}", "seconds", options->seconds, "feed", feed,
                                     "wire_to_wire", report_summary(&exchange->wire_to_wire),
                                     "echo", report_summary(&exchange->echo), "lateness",
                                     report_summary(&exchange->lateness)));
    return report;
}

int exchange_run(const struct exchange_options *options, struct hp_error *err)
{
    static struct exchange exchange;
    exchange.options = options;
    exchange.random = ~options->source.seed;
    exchange.next_sequence = 1;
    exchange.packets_planned = (uint64_t)(options->seconds * (double)options->rate);
    cli_catch_interrupts();

    int rc = set_up(&exchange, err);
    if (!rc)
        rc = exchange_send_feed(&exchange, err);
    if (!rc)
        rc = report_write(make_report(&exchange), options->report, err);
    host_close(&exchange.host);
    source_close(&exchange.source);
    hp_arena_destroy(&exchange.arena);
    return rc;
}
