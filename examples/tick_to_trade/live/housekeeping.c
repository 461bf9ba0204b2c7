/* The housekeeper's tasks. Those that touch a file run on threads of their own, so an output that
 * blocks holds up neither the controls nor the end.
 */
#include "engine/settings_file.h"
#include "live/app.h"
#include "measure/account_report.h"
#include "orders/decisions.h"

#include <inttypes.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <unistd.h>

HP_PRINTF(3, 4) static void say_at(struct app *app, enum hp_level level, const char *format, ...)
{
    char text[1024];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    pthread_mutex_lock(&app->cold_log_lock);
    if (level == HP_LEVEL_INFO)
        HP_LOG_INFO(&app->cold_log, "%s", text);
    else
        HP_LOG_WARN(&app->cold_log, "%s", text);
    pthread_mutex_unlock(&app->cold_log_lock);
}

void app_say(struct app *app, const char *what, const char *more)
{
    say_at(app, HP_LEVEL_WARN, "%s%s%s", what, *more ? "; " : "", more);
}

/* The words of the settings from first up to end. */
static void say_some_limits(struct app *app, const char *title, size_t first, size_t end)
{
    char text[1024] = "", name[SETTING_NAME_BYTES];
    for (size_t word = first; word < end && settings_name(app->strategy, word, name); word++)
        snprintf(text + strlen(text), sizeof text - strlen(text), "%s %.64s %" PRIu64,
                 word > first ? "," : "", strchr(name, '.') + 1,
                 ((const uint64_t *)&app->settings)[word]);
    say_at(app, HP_LEVEL_INFO, "%s:%s", title, text);
}

static void say_limits(struct app *app)
{
    say_some_limits(app, "limits", 0, SYMBOL_LIMIT_WORDS);
    say_some_limits(app, "the account's limits", SYMBOL_LIMIT_WORDS,
                    sizeof(struct limits) / sizeof(uint64_t));
    if (app->settings.sections.count)
        say_at(app, HP_LEVEL_INFO, "%zu symbols have limits of their own",
               app->settings.sections.count);
}

void app_lock_sections(struct app *app, struct sections sections)
{
    if (sections.count && mlock(sections.items, sections.count * sizeof *sections.items))
        app_say(app, "the symbols' own limits are not in locked memory", "raise ulimit -l");
}

static int publish_reloaded(struct app *app, struct hp_error *err)
{
    const struct engine_options *options = &app->options.engine;
    struct settings settings = app->settings;
    int rc = settings_load(&settings, app->strategy, &options->configs, &options->assignments, NULL,
                           err);
    if (rc)
        return rc;
    app_lock_sections(app, settings.sections);
    if ((rc = hp_live_publish(&app->live, &settings, err)))
        sections_free(settings.sections);
    else
        app->settings = settings;
    return rc;
}

static void reload(struct app *app)
{
    const struct cli_list *paths = &app->options.engine.configs;
    struct hp_error err = {.what = "there is no --config to reload"};
    if (!paths->count || publish_reloaded(app, &err)) {
        app->reloads_refused++;
        app_say(app, err.what, "the old settings stay in force");
        return;
    }
    app->reloads++;
    say_at(app, HP_LEVEL_INFO, "reloaded %s", paths->items[paths->count - 1]);
    say_limits(app);
}

void app_check_kill_file(struct app *app)
{
    bool exists = app->options.kill_file && !access(app->options.kill_file, F_OK);
    if (exists != app->has_kill_file)
        __atomic_add_fetch(&cli_signals.kill, exists ? KILL_BY_FILE : -KILL_BY_FILE,
                           __ATOMIC_RELAXED);
    app->has_kill_file = exists;
}

/* An operator removes the kill file or reloads a limit first, and asks to resume afterwards. */
static int obey_controls(void *context, struct hp_error *err)
{
    struct app *app = context;
    unsigned resumes = __atomic_load_n(&cli_signals.resumes, __ATOMIC_ACQUIRE);
    unsigned reloads = __atomic_load_n(&cli_signals.reloads, __ATOMIC_RELAXED);
    (void)err;
    app_check_kill_file(app);
    if (reloads != app->signalled_reloads)
        reload(app);
    app->signalled_reloads = reloads;
    __atomic_store_n(&app->resumes, resumes, __ATOMIC_RELEASE);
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
    bool is_down = false;
    for (size_t i = 0; is_running && i < 2 && ports[i]; i++) {
        int rc = hp_port_check(ports[i], err);
        is_down |= rc == -ENOLINK;
        if (rc && rc != app->port_warnings[i])
            app_say(app, err->what, err->fix);
        app->port_warnings[i] = rc;
    }
    __atomic_store_n(&app->link_is_down, is_down, __ATOMIC_RELAXED);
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
