#include "measure/results.h"
#include "common/report.h"

static json_t *feed_results(const struct feed *feed)
{
    return REPORT_COUNTS(
        {"wins_a", feed->lines[LINE_A].wins}, {"losses_a", feed->lines[LINE_A].losses},
        {"wins_b", feed->lines[LINE_B].wins}, {"losses_b", feed->lines[LINE_B].losses},
        {"recovered", feed->lines[LINE_RECOVERY].wins}, {"gaps", feed->gaps},
        {"requests", feed->requests}, {"silences", feed->silences}, {"overflows", feed->overflows},
        {"malformed", feed->malformed}, {"other_session", feed->other_session},
        {"messages_missing", feed->highest - feed->next});
}

static json_t *connection_results(struct hp_tcp *tcp)
{
    struct hp_tcp_counters counts;
    hp_tcp_read_counters(tcp, &counts);
    return REPORT_COUNTS(
        {"bytes_sent", counts.bytes_sent}, {"bytes_received", counts.bytes_received},
        {"resends", counts.resends}, {"bad_segments", counts.bad_segments},
        {"round_trip_ns", counts.round_trip_ns}, {"unacked_bytes", counts.unacked_bytes});
}

/* Only the symbols that are not flat. */
static json_t *position_results(const struct account *account)
{
    json_t *positions = json_object();
    for (const struct holding *holding = account->holdings;
         holding < account->holdings + 2 * account->symbols; holding++) {
        char symbol[SYMBOL_BYTES + 1] = "";
        for (size_t i = 0; holding->position && i < SYMBOL_BYTES; i++)
            symbol[i] =
                (char)(holding->symbol[i] >= ' ' && holding->symbol[i] <= '~' ? holding->symbol[i]
                                                                              : '?');
        for (size_t end = strlen(symbol); end && symbol[end - 1] == ' '; end--)
            symbol[end - 1] = '\0';
        if (holding->position)
            json_object_set_new(positions, symbol, json_integer(holding->position));
    }
    return positions;
}

static json_t *order_results(const struct gateway *gateway, const struct session *session)
{
    const struct account *account = &gateway->account;
    json_t *refused = json_object();
    for (int verdict = ALLOWED + 1; verdict < VERDICT_COUNT; verdict++)
        json_object_set_new(refused, verdict_names[verdict],
                            json_integer((json_int_t)gateway->verdicts[verdict]));
    json_t *orders = REPORT_COUNTS(
        {"unsent", gateway->orders_unsent}, {"accepts", account->accepts},
        {"replaces", account->replaces}, {"fills", account->fills.count},
        {"repeated_fills", account->repeated_fills}, {"changed_fills", account->changed_fills},
        {"cancels", account->cancels}, {"rejects", account->rejects},
        {"unknown_replies", gateway->unknown_replies}, {"open", account->open_count},
        {"recovered", gateway->recovered_orders}, {"cancels_sent", gateway->cancels_sent},
        {"shares_bought", account->shares_bought}, {"shares_sold", account->shares_sold},
        {"logins", session->logins}, {"cuts", session->cuts}, {"rehearsals", gateway->rehearsals});
    bool by_fault = gateway->halted && strcmp(gateway->halted, STOPPING) != 0;
    json_object_update_new(
        orders, json_pack("{ss so ss? so so*}", "over", session->tcp ? session->port.name : "udp",
                          "refused", refused, "halted", by_fault ? gateway->halted : NULL,
                          "positions", position_results(account), "connection",
                          session->tcp ? connection_results(session->tcp) : NULL));
    return orders;
}

json_t *results_collect(const struct measured *measured, const struct stages *stages,
                        const struct hp_thread_usage usage[2])
{
    const struct market *market = measured->market;
    const struct gateway *gateway = measured->gateway;
    struct hp_ring_stats ring;
    hp_ring_read_stats(measured->decisions, &ring);

    json_t *results = host_report(measured->host);
    json_object_update_new(
        results,
        REPORT_COUNTS(
            {"packets", measured_packets(measured)}, {"messages", measured_messages(measured)},
            {"snapshots", measured->glimpse->snapshots}, {"messages_skipped", market->skipped},
            {"unknown_references", market->unknown_references},
            {"peak_orders", market_peak_orders(market)},
            {"peak_pages", hp_pool_high_water(&market->pages)},
            {"capacity_stops", market->exhausted != NULL}, {"orders_sent", gateway->orders_sent},
            {"stamps_dropped", hp_trace_dropped(gateway->trace)},
            {"decisions_dropped", ring.full_count},
            {"log_dropped", hp_log_dropped(measured->feed->log)}));
    json_t *hot_thread = REPORT_COUNTS(
        {"page_faults", usage[1].page_faults - usage[0].page_faults},
        {"voluntary_switches", usage[1].voluntary_switches - usage[0].voluntary_switches},
        {"involuntary_switches", usage[1].involuntary_switches - usage[0].involuntary_switches});
    json_object_update_new(results, json_pack("{so so so}", "feed", feed_results(measured->feed),
                                              "orders", order_results(gateway, measured->session),
                                              "hot_thread", hot_thread));
    stages_report(stages, results);
    return results;
}
