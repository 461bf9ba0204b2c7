#include "live/app.h"
#include "offline/backtest.h"
#include "offline/replay.h"

static const char usage[] = "usage: tick-to-trade [OPTION...]\n"
                            "       tick-to-trade backtest FILE [OPTION...]\n"
                            "       tick-to-trade replay FILE [OPTION...]\n"
                            "       tick-to-trade journal FILE [--positions]\n\n"
                            "Keeps books from a venue's feed, and sends a strategy's orders.\n"
                            "SIGHUP reloads --config and reopens the files. SIGUSR1 halts trading, "
                            "and SIGUSR2 resumes it.\n"
                            "examples/run.sh runs it for you.";

static const char backtest_usage[] =
    "usage: tick-to-trade backtest FILE [OPTION...]\n\n"
    "Runs a recorded day through the strategy, the risk checks and a model of the venue, and "
    "prints\n"
    "the profit. FILE is a file of messages or a capture, plain or gzip, or - for standard input.";

static const char replay_usage[] = "usage: tick-to-trade replay FILE [OPTION...]\n\n"
                                   "If --inputs recorded FILE, makes the live run's decisions "
                                   "again, with that run's strategy and\n"
                                   "settings. Otherwise FILE is a recorded feed, as for backtest. "
                                   "It then goes through the books and\n"
                                   "the strategy, and no order is checked or filled.";

static const char journal_usage[] =
    "usage: tick-to-trade journal FILE [--positions]\n\n"
    "Prints the requests and replies that --journal recorded, as CSV.";

#define RECORDED_MARKET_OPTION(engine)                                                             \
    MARKET_OPTION(&(engine).market, "the feed to read (as the content says)")
#define SESSION_OPTION(name)                                                                       \
    {                                                                                              \
        "session", "NAME", "the feed's session to read, if a capture has several", .text = (name)  \
    }

static int backtest(int argc, char **argv)
{
    struct engine_options engine = DEFAULT_ENGINE_OPTIONS;
    struct backtest_options options = DEFAULT_BACKTEST_OPTIONS;
    struct hp_error err;
    const struct cli_option table[] = {BACKTEST_OPTIONS(&options),
                                       RECORDED_MARKET_OPTION(engine),
                                       SESSION_OPTION(&options.session),
                                       ENGINE_OPTIONS(&engine),
                                       {0}};
    const char *path = cli_parse(argc, argv, backtest_usage, "FILE", table);
    cli_catch_stop();
    return cli_finish(run_backtest(&engine, &options, path, &err), &err);
}

static int replay(int argc, char **argv)
{
    const struct engine_options defaults = DEFAULT_ENGINE_OPTIONS;
    struct engine_options options = defaults;
    struct hp_error err;
    const char *session = NULL;
    const struct cli_option table[] = {
        RECORDED_MARKET_OPTION(options), SESSION_OPTION(&session), ENGINE_OPTIONS(&options), {0}};
    const char *path = cli_parse(argc, argv, replay_usage, "FILE", table);
    if (!is_journal(path))
        return cli_finish(replay_feed(&options, path, session, &err), &err);
    if (options.configs.count || options.assignments.count || options.positions || session)
        cli_refuse("%s has the settings of its run, so --config, --set, --positions and --session "
                   "do not apply",
                   path);
    if (options.strategy == defaults.strategy)
        options.strategy = NULL;
    return cli_finish(replay_inputs(&options, path, &err), &err);
}

static int print_journal(int argc, char **argv)
{
    struct hp_error err;
    bool positions = false;
    const struct cli_option table[] = {
        {"positions", NULL, "print only the latest positions, as --positions reads them",
         .flag = &positions},
        {0}};
    const char *path = cli_parse(argc, argv, journal_usage, "FILE", table);
    return cli_finish((positions ? earlier_print_positions : audit_print)(path, stdout, &err),
                      &err);
}

static int trade(int argc, char **argv)
{
    static struct app app; /* static data is locked along with the code */
    struct options options = DEFAULT_OPTIONS;
    struct hp_error err;
    const struct cli_option table[] = {LIVE_OPTIONS(&options), {0}};
    cli_parse(argc, argv, usage, NULL, table);
    cli_catch_signals();
    int rc = app_open(&app, &options, &err);
    if (!rc)
        rc = app_start(&app, trader_run, &err);
    if (!rc)
        app_wait(&app, 1);
    if (!rc && options.linger)
        cli_linger();
    return cli_finish(app_close(&app, rc, &err), &err);
}

int main(int argc, char **argv)
{
    const char *verb = argc > 1 ? argv[1] : "";
    if (!strcmp(verb, "backtest"))
        return backtest(argc - 1, argv + 1);
    if (!strcmp(verb, "replay"))
        return replay(argc - 1, argv + 1);
    if (!strcmp(verb, "journal"))
        return print_journal(argc - 1, argv + 1);
    return trade(argc, argv);
}
