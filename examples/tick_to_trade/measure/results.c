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

static json_t *order_results(const struct gateway *gateway)
{
    const struct session *session = gateway->session;
    const struct risk *risk = &gateway->risk;
    json_t *refused = json_object();
    for (int verdict = ALLOWED + 1; verdict < VERDICT_COUNT; verdict++)
        json_object_set_new(refused, verdict_names[verdict],
                            json_integer((json_int_t)gateway->verdicts[verdict]));
    json_t *orders = REPORT_COUNTS(
        {"unsent", gateway->orders_unsent}, {"accepts", risk->accepts}, {"fills", risk->fills},
        {"cancels", risk->cancels}, {"rejects", risk->rejects},
        {"unknown_replies", risk->unknown_replies}, {"open", hp_pool_in_use(&risk->open.pool)},
        {"cancels_sent", gateway->cancels_sent}, {"shares_bought", risk->shares_bought},
        {"shares_sold", risk->shares_sold}, {"logins", session ? session->logins : 0},
        {"cuts", session ? session->cuts : 0}, {"rehearsals", gateway->rehearsals});
    bool by_fault = risk->halted && strcmp(risk->halted, STOPPING) != 0;
    json_object_update_new(orders,
                           json_pack("{ss so ss?}", "over", gateway->session ? "tcp" : "udp",
                                     "refused", refused, "halted", by_fault ? risk->halted : NULL));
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
    json_object_update_new(results,
                           REPORT_COUNTS({"packets", measured_packets(measured)},
                                         {"messages", market->messages + market->skipped},
                                         {"messages_skipped", market->skipped},
                                         {"unknown_references", market->unknown_references},
                                         {"peak_orders", market_peak_orders(market)},
                                         {"peak_pages", hp_pool_high_water(&market->pages)},
                                         {"capacity_stops", market->exhausted != NULL},
                                         {"orders_sent", gateway->orders_sent},
                                         {"stamps_dropped", hp_trace_dropped(gateway->trace)},
                                         {"decisions_dropped", ring.full_count},
                                         {"log_dropped", hp_log_dropped(measured->feed->log)}));
    json_t *hot_thread = REPORT_COUNTS(
        {"page_faults", usage[1].page_faults - usage[0].page_faults},
        {"voluntary_switches", usage[1].voluntary_switches - usage[0].voluntary_switches},
        {"involuntary_switches", usage[1].involuntary_switches - usage[0].involuntary_switches});
    json_object_update_new(results,
                           json_pack("{so so so}", "feed", feed_results(measured->feed), "orders",
                                     order_results(gateway), "hot_thread", hot_thread));
    stages_report(stages, results);
    return results;
}
