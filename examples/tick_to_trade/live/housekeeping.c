/* The housekeeper's tasks. Those that touch a file run on threads of their own, so an output that
 * blocks holds up neither the controls nor the end.
 */
#include "engine/settings_file.h"
#include "live/app.h"
#include "measure/account_report.h"
#include "orders/decisions.h"

#include <inttypes.h>
#include <unistd.h>

void app_say(struct app *app, const char *what, const char *more)
{
    pthread_mutex_lock(&app->cold_log_lock);
    HP_LOG_INFO(&app->cold_log, "%s%s%s", what, *more ? "; " : "", more);
    pthread_mutex_unlock(&app->cold_log_lock);
}

static void say_limits(struct app *app)
{
    const struct limits *limits = &app->settings.limits;
    pthread_mutex_lock(&app->cold_log_lock);
    HP_LOG_INFO(&app->cold_log,
                "limits: order_shares %" PRIu64 ", order_dollars %" PRIu64 ", collar_bps %" PRIu64
                ", position_shares %" PRIu64 ", position_dollars %" PRIu64
                ", orders_per_second %" PRIu64 ", price_tick %" PRIu64 ", max_age_ms %" PRIu64,
                limits->order_shares, limits->order_dollars, limits->collar_bps,
                limits->position_shares, limits->position_dollars, limits->orders_per_second,
                limits->price_tick, limits->max_age_ms);
    pthread_mutex_unlock(&app->cold_log_lock);
}

static void reload(struct app *app)
{
    const struct cli_list *paths = &app->options.engine.configs;
    struct settings settings = app->settings;
    struct hp_error err = {.what = "there is no --config to reload"};
    if (!paths->count ||
        settings_load(&settings, app->strategy, paths, &app->options.engine.assignments, &err) ||
        hp_live_publish(&app->live, &settings, &err)) {
        app->reloads_refused++;
        app_say(app, err.what, "the old settings stay in force");
        return;
    }
    app->settings = settings;
    app->reloads++;
    snprintf(err.what, sizeof err.what, "reloaded %s", paths->items[paths->count - 1]);
    app_say(app, err.what, "");
    say_limits(app);
}

static int obey_controls(void *context, struct hp_error *err)
{
    struct app *app = context;
    unsigned signalled = __atomic_load_n(&cli_signals.reloads, __ATOMIC_RELAXED);
    (void)err;
    if (app->options.kill_file && !access(app->options.kill_file, F_OK))
        __atomic_store_n(&cli_signals.kill, true, __ATOMIC_RELAXED);
    if (signalled != app->signalled_reloads)
        reload(app);
    app->signalled_reloads = signalled;
    return 0;
}

static int steer_clock(void *context, struct hp_error *err)
{
    struct app *app = context;
    (void)err;
    stages_steer_clock(&app->stages, &app->host.clock);
    return 0;
}

/* Any trouble but a dead link is only worth a warning, which is given once. */
static int check_ports(void *context, struct hp_error *err)
{
    struct app *app = context;
    struct hp_port *const ports[] = {app->host.port, app->order_host.port};
    bool is_running = __atomic_load_n(&app->phase, __ATOMIC_SEQ_CST) == RUNNING;
    for (size_t i = 0; is_running && i < 2 && ports[i]; i++) {
        int rc = hp_port_check(ports[i], err);
        if (rc == -ENOLINK)
            __atomic_store_n(&app->link_is_down, true, __ATOMIC_RELAXED);
        if (rc && rc != app->port_warnings[i])
            app_say(app, err->what, err->fix);
        app->port_warnings[i] = rc;
    }
    return 0;
}

static int record_stages(void *context, struct hp_error *err)
{
    struct app *app = context;
    (void)err;
    for (struct hp_trace_record record; hp_trace_read(&app->trace, &record);)
        stages_record(&app->stages, &record);
    return 0;
}

/* The log says its own. */
static int say_losses(void *context, struct hp_error *err)
{
    struct app *app = context;
    struct hp_ring_stats decisions;
    hp_ring_read_stats(&app->decisions, &decisions);
    static const char *const names[] = {
        "orders are missing from --decisions", "orders are missing from the stages and --trace",
        "packets are missing from --record", "records are missing from --inputs"};
    const uint64_t losses[] = {app->decisions_fd < 0 ? 0 : decisions.full_count,
                               hp_trace_dropped(&app->trace),
                               host_unrecorded(&app->host) + host_unrecorded(&app->order_host),
                               __atomic_load_n(&app->inputs.lost, __ATOMIC_RELAXED)};
    for (size_t i = 0; i < sizeof losses / sizeof *losses; i++) {
        snprintf(err->what, sizeof err->what, "%" PRIu64 " %s so far", losses[i], names[i]);
        if (losses[i] != app->losses_said[i])
            app_say(app, err->what, "its output is full or too slow");
        app->losses_said[i] = losses[i];
    }
    return 0;
}

static int print_decisions(void *context, FILE *out, struct hp_error *err)
{
    struct app *app = context;
    (void)err;
    for (struct order order; hp_ring_pop(&app->decisions.consumer, &order, sizeof order);)
        if (out)
            decisions_write(out, &order);
    return 0;
}

static int discard_decisions(void *context, struct hp_error *err)
{
    return print_decisions(context, NULL, err);
}

static int print_series(void *context, FILE *out, struct hp_error *err)
{
    struct app *app = context;
    const struct dashboard *dashboard = &app->trader.dashboard;
    const int64_t row[2] = {__atomic_load_n(&dashboard->profit, __ATOMIC_RELAXED),
                            __atomic_load_n(&dashboard->exposure, __ATOMIC_RELAXED)};
    (void)err;
    if (!app->has_series || memcmp(row, app->series_written, sizeof row) != 0)
        fprintf(out, "%" PRIu64 ",%.4f,%.4f\n", hp_clock_wall_ns(&app->host.clock),
                dollars_of(row[0]), dollars_of(row[1]));
    memcpy(app->series_written, row, sizeof row);
    app->has_series = true;
    return 0;
}

int app_add_tasks(struct app *app, struct hp_error *err)
{
    struct hp_housekeeper *keeper = &app->keeper;
    struct hp_log *const logs[] = {&app->log, &app->order_log, &app->cold_log};
    const struct hp_task tasks[] = {
        {"the controls", app, .run = obey_controls},
        {"the clock", app, NS_PER_S / 10, .run = steer_clock, .never_blocks = true},
        {"the ports' check", app, NS_PER_S / 4, .run = check_ports},
        {"the losses", app, NS_PER_S, .run = say_losses, .never_blocks = true},
        {"the trace", app, .run = record_stages},
        app->decisions_fd < 0
            ? (struct hp_task){"the decisions", app, .run = discard_decisions, .never_blocks = true}
            : (struct hp_task){"the decisions", app, .print = print_decisions,
                               .fd = app->decisions_fd, .header = DECISIONS_HEADER},
    };
    say_limits(app);
    const struct hp_housekeeper_opts opts = {.period_ns = 25 * NS_PER_MS, .patience_ns = NS_PER_S};
    int rc = hp_housekeeper_create(keeper, &opts, err);
    for (size_t i = 0; !rc && i < sizeof tasks / sizeof *tasks; i++)
        rc = hp_housekeeper_add(keeper, &tasks[i], err);
    if (!rc)
        rc = hp_housekeeper_add_logs(keeper, logs, 3, app->log_fd < 0 ? STDERR_FILENO : app->log_fd,
                                     err);
    if (!rc && app->options.series)
        rc = hp_housekeeper_add(keeper,
                                &(struct hp_task){"the series", app, NS_PER_S / 4,
                                                  .print = print_series, .fd = app->series_fd,
                                                  .header = "time_ns,profit,exposure\n"},
                                err);
    if (!rc && app->options.inputs)
        rc = hp_housekeeper_add_journal(keeper, &app->inputs.journal, NS_PER_S, err);
    if (!rc && !app->options.no_journal)
        rc = hp_housekeeper_add_journal(keeper, &app->audit.journal, NS_PER_S / 10, err);
    if (!rc && app->trader.recorder && !app->hot_rc)
        rc = hp_housekeeper_add_recorder(keeper, &app->recorder, err);
    if (!rc && app->order_recorder.thread)
        rc = hp_housekeeper_add_recorder(keeper, &app->order_recorder, err);
    if (!rc)
        rc = host_add_recording(&app->host, keeper, err);
    return rc ? rc : host_add_recording(&app->order_host, keeper, err);
}
