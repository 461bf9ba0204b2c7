#include "app/app.h"
#include "replay/replay.h"

static const char usage[] =
    "usage: tick-to-trade [OPTION...]\n"
    "       tick-to-trade replay FILE [OPTION...]\n"
    "       tick-to-trade journal FILE\n\n"
    "Keeps books from an ITCH 5.0 feed over MoldUDP64, and sends a strategy's orders by OUCH.\n"
    "SIGHUP reloads --config and reopens the files, and SIGUSR1 halts trading.\n"
    "examples/run.sh runs it for you.";

static const char replay_usage[] =
    "usage: tick-to-trade replay FILE [OPTION...]\n\n"
    "Streams a BinaryFILE or a capture, plain or gzip, through the books and the strategy, and\n"
    "sends nothing, so no risk check applies. FILE may be - for standard input.";

static const char journal_usage[] =
    "usage: tick-to-trade journal FILE\n\nPrints the requests that --journal recorded, as CSV.";

int main(int argc, char **argv)
{
    static struct app app; /* static data is locked along with the code */
    struct options options = DEFAULT_OPTIONS;
    struct hp_error err;
    if (argc > 1 && !strcmp(argv[1], "replay")) {
        const char *session = NULL;
        const struct cli_option table[] = {
            {"session", "NAME", "the Mold session to read, if a capture has several",
             .text = &session},
            REPLAY_OPTIONS(&options),
            {0},
        };
        const char *path = cli_parse(argc - 1, argv + 1, replay_usage, "FILE", table);
        return cli_finish(run_replay(&options, path, session, &err), &err);
    }

    if (argc > 1 && !strcmp(argv[1], "journal")) {
        const char *path =
            cli_parse(argc - 1, argv + 1, journal_usage, "FILE", (const struct cli_option[]){{0}});
        return cli_finish(audit_print(path, stdout, &err), &err);
    }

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
