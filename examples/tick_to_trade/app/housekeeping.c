#include "app/app.h"
#include "orders/decisions.h"

#include <unistd.h>

#define ROUND_US 10000
#define ROUNDS_PER_STEER 10
#define ROUNDS_PER_CHECK 100

static FILE *log_file_of(const struct desk *desk)
{
    return desk->log_file ? desk->log_file : stderr;
}

/* A full disk must not stop the trading, so errors wait until the files are closed. */
void desk_drain(struct desk *desk)
{
    for (struct hp_trace_record record; hp_trace_read(&desk->trace, &record);)
        stages_record(&desk->stages, &record);
    for (struct order order; hp_ring_pop(&desk->orders.consumer, &order, sizeof order);)
        decisions_write(desk->decisions, &order);
    hp_recorder_drain(&desk->recorder);
    (void)!hp_log_drain(&desk->log, log_file_of(desk), NULL);
    if (desk->second_log)
        (void)!hp_log_drain(desk->second_log, log_file_of(desk), NULL);
    host_drain(&desk->host, NULL);
}

static void reload(struct desk *desk)
{
    struct settings settings = desk->settings;
    struct hp_error err = {.what = "there is no --config to reload"};
    const char *path = desk->options.config;
    if (!path || settings_load(&settings, path, &err) ||
        hp_live_publish(&desk->live, &settings, &err)) {
        desk->reloads_refused++;
        fprintf(log_file_of(desk), "%s; the old settings stay in force\n", err.what);
        return;
    }
    desk->settings = settings;
    desk->reloads++;
    fprintf(log_file_of(desk), "reloaded %s\n", path);
}

static void do_round(struct desk *desk, unsigned round, uint64_t elapsed_ns)
{
    const struct options *options = &desk->options;
    struct hp_error warning;
    if (cli_interrupted() || (options->seconds > 0 && (double)elapsed_ns > options->seconds * 1e9))
        __atomic_store_n(&desk->stop, true, __ATOMIC_RELAXED);
    if (options->kill_file && !access(options->kill_file, F_OK))
        __atomic_store_n(&cli_signals.kill, true, __ATOMIC_RELAXED);
    if (round % ROUNDS_PER_STEER == 0)
        stages_steer_clock(&desk->stages, &desk->host.clock);
    if (round % ROUNDS_PER_CHECK == 0 && host_check_port(&desk->host, &warning))
        fprintf(log_file_of(desk), "%s; %s\n", warning.what, warning.fix);
    desk_drain(desk);
}

void keep_house(struct desk *desks, size_t count)
{
    const struct hp_clock *clock = &desks->host.clock;
    uint64_t start_ns = hp_clock_now_ns(clock);
    bool running = true;
    for (unsigned round = 1; running; round++) {
        usleep(ROUND_US);
        bool reloading = __atomic_exchange_n(&cli_signals.reload, false, __ATOMIC_RELAXED);
        running = false;
        for (struct desk *desk = desks; desk < desks + count; desk++) {
            if (reloading)
                reload(desk);
            do_round(desk, round, hp_clock_now_ns(clock) - start_ns);
            running |= __atomic_load_n(&desk->phase, __ATOMIC_SEQ_CST) != DONE;
        }
    }
}
