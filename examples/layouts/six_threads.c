/* A trading system of six threads, joined by nothing but the library's primitives.
 *
 *   feed --broadcast--> 3 strategies --fan-in--> gateway --> journal
 *     |                      ^                      |
 *     | tops                 | permits              | positions       (latest values)
 *     +-------------------> risk <------------------+
 *
 * The market is made up: prices are a random walk, and a timer fills each order.
 */
#include "common/cli.h"

#include <hotpath/affinity.h>
#include <hotpath/broadcast.h>
#include <hotpath/fanin.h>
#include <hotpath/housekeeper.h>
#include <hotpath/journal.h>
#include <hotpath/latest.h>
#include <hotpath/log.h>
#include <hotpath/timers.h>

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#define SYMBOLS 8
#define STRATEGIES 3
#define THREADS (STRATEGIES + 3)
#define QUEUED 4096
#define TICK_GAP_NS 20000
#define FILL_NS 100000
#define MAX_EXPOSURE 200000
#define SYNC_NS 100000000
#define POLL_NS 10000000

static const char usage[] = "usage: six-threads JOURNAL [OPTION...]\n\n"
                            "Trades a made-up market on six threads, and resumes from JOURNAL.";

/* For both, a symbol of SYMBOLS says that the sender has finished. */
struct tick {
    int64_t symbol, price;
};
struct order {
    int64_t symbol, price, shares; /* negative to sell */
};
struct permit {
    bool buy, sell;
};

static struct hp_arena arena;
static struct hp_clock the_clock;
static struct hp_broadcast ticks;
static struct hp_latest tops, positions, permits, finished;
static struct hp_fanin orders;
static struct hp_timers fills;
static struct hp_journal journal;
static struct hp_housekeeper keeper;
static struct hp_cpuset cpus;
static uint64_t tick_count = 50000;

static const char *const names[] = {"quick", "steady", "slow", "feed", "gateway", "risk", "main"};
static struct worker {
    struct hp_log log;
    struct hp_broadcast_reader reader;
    pthread_t thread;
    uint64_t done, missed; /* ticks for the feed and a strategy, orders for the gateway */
} workers[THREADS + 1];    /* by the names above; the first three are the strategies */

/* Threads that share CPUs must leave them to each other. */
static void idle(void)
{
    if (hp_cpuset_count(&cpus))
        hp_cpu_relax();
    else
        usleep(50);
}

static void *feed(void *argument)
{
    struct worker *self = argument;
    int64_t moves[SYMBOLS] = {0};
    unsigned seed = 1;
    uint64_t start_ns = hp_clock_now_ns(&the_clock);
    for (; self->done < tick_count && !cli_interrupted(); self->done++) {
        while (hp_clock_now_ns(&the_clock) < start_ns + self->done * TICK_GAP_NS)
            idle();
        size_t symbol = (size_t)rand_r(&seed) % SYMBOLS;
        moves[symbol] += rand_r(&seed) % 3 - 1;
        const struct tick tick = {(int64_t)symbol, 10000 + moves[symbol]};
        hp_broadcast_write(&ticks.writer, &tick, sizeof tick);
        hp_latest_write(&tops, symbol, &tick.price, sizeof tick.price);
    }
    hp_broadcast_write(&ticks.writer, &(struct tick){SYMBOLS, 0}, sizeof(struct tick));
    return NULL;
}

/* Trades against a move of 4, 6 or 8 since its last order. */
static void *strategy(void *argument)
{
    struct worker *self = argument;
    struct hp_ring_producer *lane = &orders.lanes[self - workers].producer;
    int64_t anchors[SYMBOLS] = {0};
    for (;; self->done++) {
        struct tick tick;
        struct permit permit = {0};
        uint64_t lost;
        while (!hp_broadcast_read(&self->reader, &tick, sizeof tick, &lost))
            idle();
        if (lost)
            HP_LOG(&self->log, "fell behind, and lost %" PRIu64 " ticks", lost);
        self->missed += lost;
        if (tick.symbol == SYMBOLS)
            break;
        int64_t *anchor = &anchors[tick.symbol];
        *anchor = *anchor ? *anchor : tick.price;
        if (llabs(tick.price - *anchor) < 4 + 2 * (self - workers))
            continue;
        const struct order order = {tick.symbol, tick.price, tick.price < *anchor ? 1 : -1};
        hp_latest_read(&permits, (size_t)tick.symbol, &permit, sizeof permit);
        if ((order.shares > 0 ? permit.buy : permit.sell) &&
            hp_ring_push(lane, &order, sizeof order))
            *anchor = tick.price;
    }
    while (!hp_ring_push(lane, &(struct order){.symbol = SYMBOLS}, sizeof(struct order)))
        idle();
    return NULL;
}

static void add_to_position(size_t symbol, int64_t shares)
{
    int64_t position = 0;
    hp_latest_read(&positions, symbol, &position, sizeof position);
    position += shares;
    hp_latest_write(&positions, symbol, &position, sizeof position);
}

/* An order goes out only once the journal has it. */
static void send_order(struct worker *self, const struct order *order, uint64_t now_ns)
{
    uint64_t word = (uint64_t)order->symbol * 2 + (order->shares > 0);
    if (fills.pending < fills.capacity &&
        hp_journal_append(&journal, order, sizeof *order) == HP_ROOM_OK)
        self->done += hp_timers_set(&fills, now_ns + FILL_NS, word, NULL);
    else if (!self->missed++)
        HP_LOG(&self->log, "refusing orders: too many are open, or the journal is full");
}

static void *gateway(void *argument)
{
    for (int senders = STRATEGIES; senders || fills.pending;) {
        struct order order;
        uint64_t now_ns = hp_clock_now_ns(&the_clock);
        for (uint64_t word; hp_timers_expire(&fills, now_ns, &word);)
            add_to_position(word / 2, word % 2 ? 1 : -1);
        if (!hp_fanin_pop(&orders, &order, sizeof order))
            idle();
        else if (order.symbol == SYMBOLS)
            senders--;
        else
            send_order(argument, &order, now_ns);
    }
    hp_latest_write(&finished, 0, &(bool){true}, sizeof(bool));
    return NULL;
}

static void *risk(void *argument)
{
    struct worker *self = argument;
    for (; !hp_latest_version(&finished, 0); idle()) {
        for (size_t symbol = 0; symbol < SYMBOLS; symbol++) {
            int64_t price = 0, position = 0;
            struct permit old = {0};
            hp_latest_read(&tops, symbol, &price, sizeof price);
            hp_latest_read(&positions, symbol, &position, sizeof position);
            hp_latest_read(&permits, symbol, &old, sizeof old);
            const struct permit now = {price && position * price < MAX_EXPOSURE,
                                       price && position * price > -MAX_EXPOSURE};
            if (now.buy == old.buy && now.sell == old.sell)
                continue;
            hp_latest_write(&permits, symbol, &now, sizeof now);
            HP_LOG(&self->log, "symbol %zu: buy %d, sell %d", symbol, now.buy, now.sell);
        }
    }
    return NULL;
}

static int restore_positions(const char *path, struct hp_error *err)
{
    struct hp_journal_reader reader;
    struct hp_journal_record record;
    int rc = hp_journal_reader_open(&reader, path, err);
    while (rc >= 0 && (rc = hp_journal_reader_next(&reader, &record, err)) > 0) {
        const struct order *order = record.bytes;
        if (record.size_bytes == sizeof *order && (uint64_t)order->symbol < SYMBOLS)
            add_to_position((size_t)order->symbol, order->shares);
        else
            rc = hp_error_set(err, -EPROTO, HP_CAUSE_FORMAT, NULL, "%s holds no orders", path);
    }
    hp_journal_reader_close(&reader);
    return rc;
}

static int set_up(const char *path, struct hp_error *err)
{
    const struct hp_log_opts log_opts = {.capacity_bytes = 65536};
    struct hp_log *logs[THREADS + 1];
    size_t size_bytes = hp_broadcast_footprint(sizeof(struct tick), QUEUED) +
                        4 * hp_latest_footprint(sizeof(int64_t), SYMBOLS) +
                        hp_timers_footprint(QUEUED) +
                        hp_fanin_footprint(STRATEGIES, sizeof(struct order), QUEUED) +
                        (THREADS + 1) * hp_log_footprint(&log_opts);
    if (hp_clock_init(&the_clock, &(struct hp_clock_opts){.allow_system = true}, err) ||
        hp_arena_create(&arena, size_bytes, NULL, err) ||
        hp_broadcast_init(&ticks, &arena, sizeof(struct tick), QUEUED, err) ||
        hp_latest_init(&tops, &arena, sizeof(int64_t), SYMBOLS, err) ||
        hp_latest_init(&positions, &arena, sizeof(int64_t), SYMBOLS, err) ||
        hp_latest_init(&permits, &arena, sizeof(struct permit), SYMBOLS, err) ||
        hp_latest_init(&finished, &arena, sizeof(bool), 1, err) ||
        hp_fanin_init(&orders, &arena, STRATEGIES, sizeof(struct order), QUEUED, err) ||
        hp_timers_init(&fills, &arena, QUEUED, hp_clock_now_ns(&the_clock), err))
        return err->code;
    for (size_t i = 0; i <= THREADS; i++) {
        hp_broadcast_join(&workers[i].reader, &ticks, HP_JOIN_NEXT);
        if (hp_log_init(logs[i] = &workers[i].log, &arena, &the_clock, &log_opts, err) ||
            hp_log_set_name(logs[i], names[i], err))
            return err->code;
    }
    /* The positions come from the journal alone, so one that may lack orders will not do. */
    const struct hp_journal_opts whole = {.refuse_incomplete = true};
    if (hp_journal_open(&journal, path, &whole, err) || restore_positions(path, err) ||
        hp_housekeeper_create(&keeper, NULL, err) ||
        hp_housekeeper_add_clock(&keeper, &the_clock, err) ||
        hp_housekeeper_add_logs(&keeper, logs, THREADS + 1, STDERR_FILENO, err) ||
        hp_housekeeper_add_journal(&keeper, &journal, SYNC_NS, err))
        return err->code;
    return 0;
}

static int run(struct hp_error *err)
{
    void *(*const jobs[THREADS])(void *) = {strategy, strategy, strategy, feed, gateway, risk};
    for (int i = 0, cpu = -1; i < THREADS; i++) {
        struct worker *worker = &workers[i];
        cpu = hp_cpuset_next(&cpus, cpu);
        if (cpu >= 0 && hp_thread_start(&worker->thread, cpu, jobs[i], worker, NULL, err))
            _exit(cli_finish(err->code, err));
        if (cpu < 0 && (errno = pthread_create(&worker->thread, NULL, jobs[i], worker)))
            _exit(cli_finish(file_error(err, "start", "a thread"), err));
    }
    for (struct hp_task_report report; !hp_latest_version(&finished, 0);)
        if (hp_housekeeper_poll(&keeper, POLL_NS, &report))
            HP_LOG(&workers[THREADS].log, "%s", report.error.what);
    for (int i = 0; i < THREADS; i++)
        pthread_join(workers[i].thread, NULL);

    const struct worker *sender = &workers[STRATEGIES + 1];
    printf("ticks %" PRIu64 "\n", workers[STRATEGIES].done);
    for (struct worker *at = workers; at < workers + STRATEGIES; at++)
        printf("strategy read %" PRIu64 " lost %" PRIu64 "\n", at->done, at->missed);
    printf("orders %" PRIu64 " journal %" PRIu64 "\npositions", sender->done, journal.sequence);
    for (int64_t symbol = 0, position = 0; symbol < SYMBOLS; symbol++) {
        hp_latest_read(&positions, (size_t)symbol, &position, sizeof position);
        printf(" %" PRId64 "%s", position, symbol + 1 < SYMBOLS ? "" : "\n");
    }
    return sender->missed ? hp_error_set(err, -ENOSPC, HP_CAUSE_NO_SPACE, NULL,
                                         "%" PRIu64 " orders were refused", sender->missed)
                          : 0;
}

int main(int argc, char **argv)
{
    struct hp_error err;
    const char *list = NULL;
    const struct cli_option options[] = {
        {"ticks", "N", "how many the feed sends", .number = &tick_count, .max = 1e12},
        {"cpus", "LIST", "six to pin the threads to; without it they nap", .text = &list},
        {0}};
    const char *path = cli_parse(argc, argv, usage, "JOURNAL", options);
    if (list && (hp_cpuset_parse(&cpus, list, NULL) || hp_cpuset_count(&cpus) != THREADS))
        cli_refuse("--cpus takes a list of six CPUs, not \"%s\"", list);
    cli_catch_signals();
    int rc = set_up(path, &err);
    rc = rc ? rc : run(&err);
    int ended = hp_housekeeper_destroy(&keeper, rc ? NULL : &err);
    rc = rc ? rc : ended;
    ended = keeper.abandoned ? 0 : hp_journal_close(&journal, rc ? NULL : &err);
    fflush(stdout);
    alarm(1); /* stderr may be the very thing that is stuck */
    return cli_finish(rc ? rc : ended, &err);
}
