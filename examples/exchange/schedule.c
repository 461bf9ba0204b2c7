/* When each packet goes. The schedule is open-loop: a packet is due at its time whatever became of
 * the ones before, and every latency counts from then.
 *
 * Blocks of 50 ms alternate between feed and probes. A block of probes mirrors the feed block
 * before it: the same sizes, with an answer wanted wherever an order came.
 */
#include "cli.h"
#include "exchange.h"
#include "probe.h"
#include "random.h"

#define NS_PER_S UINT64_C(1000000000)
#define NS_PER_MS UINT64_C(1000000)
#define BLOCKS_PER_S 20
#define WARM_UP_PROBES 2000
#define WARM_UP_GAP_NS 50000
#define TRADER_TIMEOUT_S 5
#define OVERRUN_NS NS_PER_S
#define CLOSING_ROUNDS 10
#define CLOSING_GAP_NS (25 * NS_PER_MS)
#define MAX_MESSAGES_PER_PACKET 11
#define NO_PROBE_NUMBER (UINT64_MAX >> 8)

struct outgoing {
    unsigned char bytes[MOLD_MAX_BYTES];
    size_t size;
    uint16_t messages;
};

static uint64_t now_ns(const struct exchange *exchange)
{
    return hp_clock_now_ns(&exchange->host.clock);
}

/* Looks at least once, so that answers are still taken while the schedule is behind. */
static uint64_t poll_until(struct exchange *exchange, uint64_t deadline_ns)
{
    uint64_t time_ns;
    do
        exchange_poll(exchange);
    while ((time_ns = now_ns(exchange)) < deadline_ns && !cli_interrupted());
    return time_ns;
}

static int send_packet(struct exchange *exchange, const struct outgoing *packet,
                       struct hp_error *err)
{
    struct hp_port *port = exchange->host.port;
    enum hp_send answer = hp_port_send(port, 0, packet->bytes, packet->size);
    for (uint64_t since_ns = 0; answer == HP_SEND_FULL;) {
        since_ns = since_ns ? since_ns : now_ns(exchange);
        if (poll_until(exchange, 0) - since_ns > OVERRUN_NS)
            return hp_error_set(err, -ENOBUFS, HP_CAUSE_SYSTEM, NULL,
                                "the port has been full for a second");
        answer = hp_port_send(port, 0, packet->bytes, packet->size);
    }
    if (answer != HP_SEND_FAILED)
        return 0;
    return hp_error_set(err, port->last_error, HP_CAUSE_SYSTEM, NULL, "cannot send the feed: %s",
                        strerror(-port->last_error));
}

static void build_probe(struct outgoing *packet, uint64_t number, size_t size, unsigned char flags)
{
    packet->size = size;
    packet->messages = 0;
    memset(packet->bytes, 0, size);
    mold_write_header(packet->bytes, PROBE_SESSION, number, 0);
    packet->bytes[PROBE_FLAGS] = flags;
}

/* Returns 1, 0 if a pipe has ended, or -errno. */
static int build_feed(struct exchange *exchange, struct outgoing *packet, struct hp_error *err)
{
    uint32_t wanted = exchange->options->source.feed
                          ? 1
                          : 1 + random_below(&exchange->random, MAX_MESSAGES_PER_PACKET);
    packet->size = MOLD_HEADER_BYTES;
    for (packet->messages = 0; packet->messages < wanted; packet->messages++) {
        struct span message;
        int rc = source_next(&exchange->source, &message, err);
        if (rc <= 0)
            return rc;
        if (packet->size + 2 + message.size > MOLD_MAX_BYTES)
            return hp_error_set(err, -EMSGSIZE, HP_CAUSE_FORMAT, NULL,
                                "the feed has a message of %zu bytes, too long for a packet",
                                message.size);
        packet->size = mold_append(packet->bytes, packet->size, message);
    }
    mold_write_header(packet->bytes, SESSION, exchange->next_sequence, packet->messages);
    return 1;
}

static int warm_up(struct exchange *exchange, struct hp_error *err)
{
    struct outgoing probe;
    build_probe(&probe, NO_PROBE_NUMBER, 64, PROBE_WARM_UP | PROBE_ANSWER_ME);
    uint64_t deadline_ns = now_ns(exchange) + TRADER_TIMEOUT_S * NS_PER_S;
    int rc = 0;
    for (int left = WARM_UP_PROBES; !rc && left && !cli_interrupted();
         left -= exchange->trader_seen) {
        rc = send_packet(exchange, &probe, err);
        uint64_t gap_ns = exchange->trader_seen ? WARM_UP_GAP_NS : NS_PER_MS;
        if (poll_until(exchange, now_ns(exchange) + gap_ns) > deadline_ns && !exchange->trader_seen)
            rc = hp_error_set(err, -ETIMEDOUT, HP_CAUSE_ADDRESS,
                              "start tick-to-trade first, with the same --line and --gateway",
                              "no trader answered within %d s", TRADER_TIMEOUT_S);
    }
    return rc;
}

static int build_next(struct exchange *exchange, struct outgoing *packet, struct hp_error *err)
{
    uint64_t number = exchange->ledger.count;
    uint64_t block = (exchange->options->rate + BLOCKS_PER_S - 1) / BLOCKS_PER_S;
    if (number / block % 2 == 0)
        return build_feed(exchange, packet, err);
    const struct ledger_entry *model = ledger_at(&exchange->ledger, number - block);
    build_probe(packet, number, model->size_bytes, model->answered ? PROBE_ANSWER_ME : 0);
    exchange->answers_wanted += model->answered;
    return 1;
}

static int run_schedule(struct exchange *exchange, struct hp_error *err)
{
    uint64_t rate = exchange->options->rate;
    uint64_t start_ns = now_ns(exchange) + NS_PER_MS;
    uint64_t give_up_ns = start_ns + (uint64_t)(exchange->options->seconds * 1e9) + OVERRUN_NS;
    struct outgoing packet;

    for (uint64_t n = 0; n < exchange->packets_planned && !cli_interrupted(); n++) {
        uint64_t due_ns = start_ns + n / rate * NS_PER_S + n % rate * NS_PER_S / rate;

        /* Built halfway between two sends, when no answer is likely to be kept waiting by it. */
        if (poll_until(exchange, due_ns - NS_PER_S / rate / 2) > give_up_ns)
            break;
        int rc = build_next(exchange, &packet, err);
        if (!rc)
            exchange->packets_planned = n;
        if (rc <= 0)
            return rc;
        ledger_add(&exchange->ledger, (struct ledger_entry){.due_ns = due_ns,
                                                            .sequence = exchange->next_sequence,
                                                            .size_bytes = (uint16_t)packet.size,
                                                            .is_probe = !packet.messages});

        uint64_t sent_ns = poll_until(exchange, due_ns);
        exchange->next_sequence += packet.messages;
        if ((rc = send_packet(exchange, &packet, err)))
            return rc;
        exchange->packets_sent++;
        hp_hist_record(&exchange->lateness, sent_ns > due_ns ? sent_ns - due_ns : 0);
    }
    return 0;
}

/* Repeated, in case one is lost, and for long enough that the last answers come in. */
static void end_session(struct exchange *exchange)
{
    struct outgoing packet = {.size = MOLD_HEADER_BYTES};
    mold_write_header(packet.bytes, SESSION, exchange->next_sequence, MOLD_END_OF_SESSION);
    for (int round = 0; round < CLOSING_ROUNDS && !send_packet(exchange, &packet, NULL); round++)
        poll_until(exchange, now_ns(exchange) + CLOSING_GAP_NS);
}

int exchange_send_feed(struct exchange *exchange, struct hp_error *err)
{
    int rc = warm_up(exchange, err);
    if (rc)
        return rc;
    rc = run_schedule(exchange, err);
    end_session(exchange);
    return rc;
}
