#include "app/app.h"
#include "orders/decisions.h"

#include <unistd.h>

#define ROUND_US 10000
#define ROUNDS_PER_STEER 10
#define ROUNDS_PER_CHECK 100

static FILE *log_file_of(const struct app *app)
{
    return app->log_file ? app->log_file : stderr;
}

/* A full disk must not stop the trading, so errors wait until the files are closed. */
void housekeeping_drain(struct app *app)
{
    for (struct hp_trace_record record; hp_trace_read(&app->trace, &record);)
        stages_record(&app->stages, &record);
    for (struct order order; hp_ring_pop(&app->orders.consumer, &order, sizeof order);)
        decisions_write(app->decisions, &order);
    hp_recorder_drain(&app->recorder);
    (void)!hp_log_drain(&app->log, log_file_of(app), NULL);
    if (app->second_log)
        (void)!hp_log_drain(app->second_log, log_file_of(app), NULL);
    host_drain(&app->host, NULL);
}

static void reload(struct app *app)
{
    struct settings settings = app->settings;
    struct hp_error err = {.what = "there is no --config to reload"};
    const char *path = app->options.config;
    if (!path || settings_load(&settings, path, &err) ||
        hp_live_publish(&app->live, &settings, &err)) {
        app->reloads_refused++;
        fprintf(log_file_of(app), "%s; the old settings stay in force\n", err.what);
        return;
    }
    app->settings = settings;
    app->reloads++;
    fprintf(log_file_of(app), "reloaded %s\n", path);
}

static void do_round(struct app *app, unsigned round, uint64_t elapsed_ns)
{
    const struct options *options = &app->options;
    struct hp_error warning;
    if (cli_interrupted() || (options->seconds > 0 && (double)elapsed_ns > options->seconds * 1e9))
        __atomic_store_n(&app->stop, true, __ATOMIC_RELAXED);
    if (options->kill_file && !access(options->kill_file, F_OK))
        __atomic_store_n(&cli_signals.kill, true, __ATOMIC_RELAXED);
    if (round % ROUNDS_PER_STEER == 0)
        stages_steer_clock(&app->stages, &app->host.clock);
    if (round % ROUNDS_PER_CHECK == 0 && host_check_port(&app->host, &warning))
        fprintf(log_file_of(app), "%s; %s\n", warning.what, warning.fix);
    housekeeping_drain(app);
}

void housekeeping_run(struct app *apps, size_t count)
{
    const struct hp_clock *clock = &apps->host.clock;
    uint64_t start_ns = hp_clock_now_ns(clock);
    bool running = true;
    for (unsigned round = 1; running; round++) {
        usleep(ROUND_US);
        bool reloading = __atomic_exchange_n(&cli_signals.reload, false, __ATOMIC_RELAXED);
        running = false;
        for (struct app *app = apps; app < apps + count; app++) {
            if (reloading)
                reload(app);
            do_round(app, round, hp_clock_now_ns(clock) - start_ns);
            running |= __atomic_load_n(&app->phase, __ATOMIC_SEQ_CST) != DONE;
        }
    }
}
