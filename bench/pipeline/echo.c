/* The barest program that can stand in for the trader: it answers probes, and does nothing else.
 * Its echo, beside the trader's, shows whether the trader's loop has raised the floor.
 */
#include "app/options.h"
#include "common/report.h"
#include "measure/probe.h"
#include "nasdaq/session.h"

#include <hotpath/affinity.h>

static struct host host;
static struct session session; /* all zero where answers go by UDP */

static uint64_t packets, messages; /* for the rig, which fails a run that lost any */

static int open_session(const struct options *options, struct hp_endpoint gateway,
                        struct hp_error *err)
{
    static struct hp_arena arena;
    static struct hp_log log; /* nobody reads it */
    const struct session_options chosen = {"session", options->user, "", gateway,
                                           options->orders == ORDERS_BYPASS ? host.port : NULL};
    int rc =
        host_arena(&host, &arena, session_footprint() + hp_log_footprint(NULL), "the session", err);
    if (!rc && !(rc = hp_log_init(&log, &arena, &host.clock, NULL, err)) &&
        !(rc = session_open(&session, &arena, &chosen, &log, err)))
        session_start(&session);
    return rc;
}

static void poll_session(void)
{
    uint64_t now_ns = hp_clock_now_ns(&host.clock);
    session_poll(&session, now_ns);
    for (struct span message; session_next(&session, now_ns, &message);) {
    }
}

/* Until the session ends, or a signal comes. */
static void echo(struct hp_port *port)
{
    for (bool ended = false; !ended && !cli_interrupted();) {
        struct hp_packet packet;
        if (!hp_port_receive(port, &packet, 1)) {
            hp_port_idle(port);
            if (session.tcp)
                poll_session();
            continue;
        }
        struct span payload = {packet.data, packet.size_bytes};
        if (is_probe(payload) && probe_wants_answer(payload))
            probe_answer(session.tcp ? &session.port : port, probe_number(payload));
        uint16_t count = payload.size < MOLD_HEADER_BYTES ? 0 : get16(payload.data + MOLD_COUNT);
        ended = count == MOLD_END_OF_SESSION;
        packets += is_probe(payload) ? probe_is_counted(payload) : count && !ended;
        messages += ended ? 0 : count;
        hp_port_release(port, &packet, 1);
    }
}

int main(int argc, char **argv)
{
    struct options options = DEFAULT_OPTIONS;
    struct hp_error err;
    struct hp_line lines[2] = {0};
    struct hp_endpoint gateway;
    FILE *ready = NULL;
    cli_parse(
        argc, argv,
        "usage: hotpath-echo [OPTION...]\n\nAnswers the exchange's probes. It takes the options of "
        "tick-to-trade, and uses those\nof the port and the CPU.",
        NULL, (const struct cli_option[]){LIVE_OPTIONS(&options), {0}});
    cli_catch_signals();

    int rc = hp_line_parse(&lines[0], options.local, &err);
    if (!rc && !(rc = hp_line_parse(&lines[1], options.line, &err)))
        rc = hp_endpoint_parse(&gateway, options.gateway, &err);
    if (!rc && !(rc = host_open(&host, &options.host, &err)))
        rc = host_open_port(&host, (struct hp_routes){NULL, lines, 2, &gateway, 1, 0}, &err);
    if (!rc && options.orders != ORDERS_UDP)
        rc = open_session(&options, gateway, &err);
    if (!rc && !(rc = hp_thread_pin(host.cpu, &err)))
        rc = host_lock_thread(&host, &err);
    if (!rc && !(rc = output_open(&ready, options.ready, &err)) &&
        !(rc = output_close(ready, options.ready, 0, &err))) {
        echo(host.port);
        if (options.linger)
            cli_linger();
        json_t *report = host_report(&host);
        json_object_update_new(report, REPORT_COUNTS({"packets", packets}, {"messages", messages}));
        rc = report_write(report, options.report, &err);
    }
    hp_port_close(session.tcp ? &session.port : NULL);
    host_close(&host);
    return cli_finish(rc, &err);
}
