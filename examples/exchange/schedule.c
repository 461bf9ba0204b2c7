/* When each packet goes. In an open loop a packet is due at its time whatever became of the ones
 * before. A closed loop also waits for receipts. Either way, every latency counts from when it was
 * due.
 *
 * Blocks of 50 ms alternate between feed and probes. A block of probes mirrors the feed block
 * before it: the same sizes, with an answer wanted wherever an order came.
 */
#include "common/cli.h"
#include "common/units.h"
#include "exchange.h"
#include "measure/probe.h"
#include "random.h"

#define BLOCKS_PER_S 20
#define WARM_UP_PROBES 2000
#define WARM_UP_GAP_NS 50000
#define TRADER_TIMEOUT_S 5
#define RECEIPT_RETRY_NS (10 * NS_PER_MS)
#define PACKETS_PER_DRAIN 64
#define STEER_NS (250 * NS_PER_MS)
#define CLOSING_GAP_NS (10 * NS_PER_MS)
#define CLOSING_QUIET_NS (250 * NS_PER_MS)
#define CLOSING_LIMIT_NS (10 * NS_PER_S)
#define NO_PROBE_NUMBER (UINT64_MAX >> 8)

static uint64_t now_ns(const struct exchange *exchange)
{
    return hp_clock_now_ns(&exchange->host.clock);
}

/* Looks at least once, so that answers are still taken while the schedule is behind. */
static uint64_t poll_until(struct exchange *exchange, uint64_t deadline_ns)
{
    bool blocks = exchange->options->host.wait == HP_WAIT_BLOCK;
    uint64_t time_ns = blocks ? now_ns(exchange) : 0;
    do {
        /* A blocking port sleeps for a millisecond, which must not carry us past the deadline. */
        exchange_poll(exchange, !blocks || time_ns + 2 * NS_PER_MS < deadline_ns);
        time_ns = now_ns(exchange);
        if (exchange->publisher.postponed_count)
            publisher_catch_up(&exchange->publisher, time_ns);
    } while (time_ns < deadline_ns && !cli_interrupted());
    return time_ns;
}

static uint64_t poll_and_reply(struct exchange *exchange, uint64_t deadline_ns)
{
    uint64_t time_ns = poll_until(exchange, deadline_ns);
    exchange_reply(exchange, time_ns);
    return time_ns;
}

/* On every line, with no faults. A probe is to be answered only on the first. */
static size_t broadcast(struct exchange *exchange, unsigned char *packet, size_t size)
{
    struct publisher *publisher = &exchange->publisher;
    size_t lines = publisher->port->destination_count - TO_LINE_A;
    for (size_t line = 0; line < lines; line++) {
        publisher_send(publisher, TO_LINE_A + line, packet, size);
        packet[PROBE_FLAGS] &= (unsigned char)~PROBE_ANSWER_ME;
    }
    return lines;
}

static size_t send_probe(struct exchange *exchange, uint64_t number, size_t size,
                         unsigned char flags)
{
    static unsigned char packet[MOLD_MAX_BYTES];
    mold_write_header(packet, PROBE_MAGIC, number, 0);
    packet[PROBE_FLAGS] = flags;
    return broadcast(exchange, packet, size);
}

static bool should_go_on(const struct exchange *exchange)
{
    return !cli_interrupted() && !exchange->publisher.error;
}

/* Stores the next packet's messages, behind any about the trader's orders. While those fill half a
 * packet, the source waits. Returns the packet's size, 0 if a pipe has ended, or -errno.
 */
static int store_messages(struct exchange *exchange, struct hp_error *err)
{
    struct publisher *publisher = &exchange->publisher;
    uint32_t count = exchange->options->source.feed
                         ? 1
                         : 1 + random_below(&exchange->random, MAX_MESSAGES_PER_PACKET);
    /* Some of ITCH's messages have no counterpart in DEEP, and a packet needs at least one. */
    for (; (count || publisher->stored == publisher->published) &&
           publisher_backlog_bytes(publisher) < MOLD_MAX_BYTES / 2;
         count -= count > 0) {
        struct span message;
        int rc = source_next(&exchange->source, &message, err);
        if (rc <= 0)
            return rc;
        if (packet_header_bytes(publisher->market) + 2 + message.size > MOLD_MAX_BYTES)
            return hp_error_set(err, -EMSGSIZE, HP_CAUSE_FORMAT, NULL,
                                "the feed has a message of %zu bytes, too long for a packet",
                                message.size);
        source_tell(&exchange->source, message, &exchange->writer);
        publisher->time_ns = exchange->writer.time_ns;
        venue_on_feed(&exchange->venue, message, &exchange->source.event);
    }
    return (int)publisher_prepare(publisher);
}

static int warm_up(struct exchange *exchange, struct hp_error *err)
{
    uint64_t deadline_ns = now_ns(exchange) + TRADER_TIMEOUT_S * NS_PER_S;
    for (int left = WARM_UP_PROBES; left && should_go_on(exchange); left -= exchange->trader_seen) {
        send_probe(exchange, NO_PROBE_NUMBER, 64, PROBE_UNCOUNTED | PROBE_ANSWER_ME);
        uint64_t gap_ns = exchange->trader_seen ? WARM_UP_GAP_NS : CLOSING_GAP_NS;
        if (poll_and_reply(exchange, now_ns(exchange) + gap_ns) > deadline_ns &&
            !exchange->trader_seen)
            return hp_error_set(err, -ETIMEDOUT, HP_CAUSE_ADDRESS,
                                "start tick-to-trade first, with the same addresses and "
                                "password, and --probes",
                                "no trader answered within %d s", TRADER_TIMEOUT_S);
    }
    return 0;
}

static void ask_for_receipt(struct exchange *exchange)
{
    if (exchange->pacer.unfinished)
        send_probe(exchange, RECEIPT + exchange->pacer.taken, PROBE_MIN_BYTES,
                   PROBE_UNCOUNTED | PROBE_ANSWER_ME);
}

static uint64_t packets_left(const struct exchange *exchange)
{
    uint64_t past = exchange->pacer.taken + exchange->pacer.dropped;
    return past < exchange->packets_planned ? exchange->packets_planned - past : 0;
}

/* Fills in the entry's two times. False if the run ends first. */
static bool await_turn(struct exchange *exchange, struct sent_packet *entry, uint64_t end_ns)
{
    struct hp_pacer *pacer = &exchange->pacer;
    uint64_t time_ns = poll_until(exchange, pacer->due_ns);
    uint64_t ready_ns = time_ns;
    for (uint64_t retry_ns = time_ns + RECEIPT_RETRY_NS;
         !hp_pacer_take(pacer, time_ns, &entry->due_ns);) {
        if (!should_go_on(exchange) || !packets_left(exchange) || time_ns > end_ns)
            return false;
        if (time_ns > retry_ns) {
            ask_for_receipt(exchange);
            retry_ns = time_ns + RECEIPT_RETRY_NS;
        }
        time_ns = poll_until(exchange, 0);
    }
    entry->sent_ns = time_ns;
    if (exchange->options->window)
        hp_hist_record(&exchange->window_wait, time_ns - ready_ns);
    return true;
}

/* Returns 1, 0 if the run is over, or -errno. */
static int send_when_due(struct exchange *exchange, uint64_t end_ns, struct hp_error *err)
{
    uint64_t n = exchange->pacer.taken;
    uint64_t block = (exchange->options->rate + BLOCKS_PER_S - 1) / BLOCKS_PER_S;
    const struct sent_packet *model = n / block % 2 ? sent_at(&exchange->sent, n - block) : NULL;
    int size = model ? model->size_bytes : store_messages(exchange, err);
    if (!size)
        exchange->packets_planned -= packets_left(exchange);
    if (size <= 0)
        return size;

    uint64_t every = exchange->options->answer_every;
    sent_add(&exchange->sent, (struct sent_packet){.sequence = exchange->publisher.published,
                                                   .size_bytes = (uint16_t)size,
                                                   .is_probe = model});
    struct sent_packet *entry = sent_at(&exchange->sent, n);
    bool wants_answer = model && (every ? n % every == 0 : model->answered);
    uint64_t probes_next = (n + 1) % block ? 0 : block;
    if (!await_turn(exchange, entry, end_ns))
        return 0;
    if (model)
        exchange->probes +=
            send_probe(exchange, n, (size_t)size, wants_answer ? PROBE_ANSWER_ME : 0);
    else
        publisher_publish(&exchange->publisher, entry->sent_ns,
                          packets_left(exchange) <= probes_next);
    exchange->answers_wanted += entry->wants_answer = wants_answer;
    hp_hist_record(&exchange->lateness, entry->sent_ns - entry->due_ns);
    return 1;
}

/* One at a time, so that the next packet is not late. The clock is steered since its stamps are
 * later set beside the trader's.
 */
static void do_one_task(struct exchange *exchange, uint64_t *steer_ns)
{
    uint64_t turn = exchange->pacer.taken % (2 * PACKETS_PER_DRAIN);
    if (turn % PACKETS_PER_DRAIN == 0) {
        hp_trace_drain(turn ? &exchange->echo.trace : &exchange->wire_to_wire.trace);
    } else if (exchange->pacer.due_ns > *steer_ns) {
        hp_clock_recalibrate(&exchange->host.clock);
        *steer_ns = exchange->pacer.due_ns + STEER_NS;
    }
}

static int run_schedule(struct exchange *exchange, struct hp_error *err)
{
    const struct exchange_options *options = exchange->options;
    const struct hp_pacer_opts opts = {.pace = (enum hp_pace)options->pace,
                                       .burst_count = (uint32_t)options->burst,
                                       .seed = options->source.seed,
                                       .max_behind_ns = options->max_behind_ms * NS_PER_MS,
                                       .window = (uint32_t)options->window};
    struct hp_pacer *pacer = &exchange->pacer;
    uint64_t steer_ns = 0;
    uint64_t last_due_ns = now_ns(exchange);
    /* A closed loop sends as many as it can in its time; an open one, as many as were planned. */
    uint64_t end_ns = opts.window ? last_due_ns + (uint64_t)(options->seconds * 1e9) : UINT64_MAX;
    int rc = hp_pacer_init(pacer, (double)options->rate, last_due_ns + NS_PER_MS, &opts, err);
    while (!rc && packets_left(exchange) && should_go_on(exchange)) {
        /* Replies, files and the next packet are made halfway between two sends, when no answer is
         * likely to be kept waiting by them.
         */
        if (poll_and_reply(exchange, last_due_ns + (pacer->due_ns - last_due_ns) / 2) > end_ns)
            break;
        ask_for_receipt(exchange);
        do_one_task(exchange, &steer_ns);
        last_due_ns = pacer->due_ns;
        if ((rc = send_when_due(exchange, end_ns, err)) <= 0)
            break;
        rc = 0;
    }
    if (opts.window)
        exchange->packets_planned = pacer->taken;
    return rc;
}

static void time_out_probes(struct exchange *exchange)
{
    const struct sent_packet *entry;
    for (uint64_t n = exchange->sent.count; (entry = sent_at(&exchange->sent, --n));) {
        if (!entry->wants_answer || entry->answered)
            continue;
        hp_trace_drain(&exchange->echo.trace);
        timing_record(&exchange->echo, n, entry, 0, HP_OUTCOME_TIMED_OUT);
    }
}

/* The end is repeated, and requests are served, until the trader has gone quiet. */
static void end_session(struct exchange *exchange)
{
    uint64_t start_ns = exchange->heard_ns = now_ns(exchange);
    exchange->venue.show = NULL;
    if (exchange->venue.levels)
        deep_writer_end_session(&exchange->writer);
    while (should_go_on(exchange) && exchange->publisher.published < exchange->publisher.stored)
        publisher_publish(&exchange->publisher, start_ns, true);
    publisher_catch_up(&exchange->publisher, UINT64_MAX);

    for (uint64_t time_ns = start_ns; should_go_on(exchange) &&
                                      time_ns < exchange->heard_ns + CLOSING_QUIET_NS &&
                                      time_ns < start_ns + CLOSING_LIMIT_NS;) {
        publisher_beat(&exchange->publisher, true);
        for (uint64_t end_ns = time_ns + CLOSING_GAP_NS;
             time_ns < end_ns && should_go_on(exchange);)
            time_ns = poll_and_reply(exchange, 0);
    }
}

int exchange_send_feed(struct exchange *exchange, struct hp_error *err)
{
    int rc = warm_up(exchange, err);
    if (!rc)
        rc = run_schedule(exchange, err);
    /* The trader leaves once it has seen the end, so a send that fails after this is no fault. */
    int failure = exchange->publisher.error;
    if (!rc && failure)
        rc = hp_error_set(err, failure, HP_CAUSE_SYSTEM, NULL, "cannot send the feed: %s",
                          strerror(-failure));
    exchange->venue.matcher.lacks_memory |= exchange->writer.lacks_memory;
    if (exchange->trader_seen)
        end_session(exchange);
    time_out_probes(exchange);
    return rc ? rc : matcher_check(&exchange->venue.matcher, err);
}
