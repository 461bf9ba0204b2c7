#include "feed/publisher.h"
#include "common/units.h"
#include "random.h"

#include <time.h>

#define FULL_PATIENCE_S 2

size_t publisher_footprint(void)
{
    return KEPT_MESSAGES * (sizeof(uint32_t) + sizeof(bool)) + KEPT_BYTES + MOLD_MAX_BYTES;
}

void publisher_init(struct publisher *publisher, struct hp_arena *arena, struct hp_port *port,
                    int market, const struct faults *faults, uint64_t seed)
{
    *publisher = (struct publisher){.port = port,
                                    .market = market,
                                    .faults = *faults,
                                    .random = seed,
                                    .stored = 1,
                                    .published = 1,
                                    .whole = 1,
                                    .line_b_next = 1};
    publisher->offsets = hp_arena_alloc(arena, KEPT_MESSAGES * sizeof(uint32_t), sizeof(uint32_t));
    publisher->was_sent = hp_arena_alloc(arena, KEPT_MESSAGES * sizeof(bool), 1);
    publisher->blocks = hp_arena_alloc(arena, KEPT_BYTES + MOLD_MAX_BYTES, 1);
}

static uint32_t *offset_of(const struct publisher *publisher, uint64_t sequence)
{
    return &publisher->offsets[sequence % KEPT_MESSAGES];
}

/* A block that passes the end of the bytes runs on into the spare room behind them. */
void publisher_store(struct publisher *publisher, struct span message)
{
    uint32_t offset = *offset_of(publisher, publisher->stored);
    mold_append(publisher->blocks, offset % KEPT_BYTES, message);
    publisher->was_sent[publisher->stored % KEPT_MESSAGES] = false;
    *offset_of(publisher, ++publisher->stored) = offset + 2 + (uint32_t)message.size;
    publisher->stored_bytes += 2 + message.size;
}

static bool is_kept(const struct publisher *publisher, uint64_t sequence)
{
    return publisher->stored - sequence < KEPT_MESSAGES &&
           *offset_of(publisher, publisher->stored) - *offset_of(publisher, sequence) <= KEPT_BYTES;
}

void publisher_send(struct publisher *publisher, size_t destination, const void *bytes, size_t size)
{
    struct hp_port *port = publisher->port;
    enum hp_send answer =
        publisher->error ? HP_SEND_SENT : hp_port_send(port, destination, bytes, size);
    for (time_t since = 0;
         answer == HP_SEND_FULL && (!since || time(NULL) - since <= FULL_PATIENCE_S);) {
        since = since ? since : time(NULL);
        hp_port_idle(port);
        answer = hp_port_send(port, destination, bytes, size);
    }
    if (answer == HP_SEND_FULL || answer == HP_SEND_FAILED)
        publisher->error = answer == HP_SEND_FULL ? -ENOBUFS : port->last_error;
}

/* As many of the range's messages as fit one packet. */
static void build(struct publisher *publisher, struct range range)
{
    size_t size = packet_header_bytes(publisher->market);
    uint64_t end = range.first;
    for (; end < range.end; end++) {
        const unsigned char *block = publisher->blocks + *offset_of(publisher, end) % KEPT_BYTES;
        if (size + 2 + get16(block) > sizeof publisher->packet)
            break;
        size = packet_append(publisher->market, publisher->packet, size,
                             (struct span){block + 2, get16(block)});
    }
    uint32_t later_bytes =
        *offset_of(publisher, publisher->stored) - *offset_of(publisher, range.first);
    packet_write_header(
        publisher->market, publisher->packet,
        (struct packet_header){
            {range.first, end}, size, publisher->stored_bytes - later_bytes, publisher->time_ns});
    publisher->built = (struct range){range.first, end};
    publisher->built_size = size;
}

size_t publisher_backlog_bytes(const struct publisher *publisher)
{
    return packet_header_bytes(publisher->market) +
           (size_t)(*offset_of(publisher, publisher->stored) -
                    *offset_of(publisher, publisher->published));
}

size_t publisher_prepare(struct publisher *publisher)
{
    build(publisher, (struct range){publisher->published, publisher->stored});
    publisher->prepared = publisher->built.end;
    return publisher->built_size;
}

/* Returns the first of the range's messages that did not fit. */
static uint64_t send_packet(struct publisher *publisher, size_t destination, struct range range)
{
    if (range.first != publisher->built.first || range.end != publisher->built.end)
        build(publisher, range);
    uint64_t end = publisher->built.end;
    publisher_send(publisher, destination, publisher->packet, publisher->built_size);

    publisher->packets += destination != TO_TRADER;
    for (uint64_t sequence = range.first; sequence < end; sequence++)
        publisher->was_sent[sequence % KEPT_MESSAGES] = true;
    while (publisher->whole < publisher->published &&
           publisher->was_sent[publisher->whole % KEPT_MESSAGES])
        publisher->whole++;
    return end;
}

static void send_range(struct publisher *publisher, size_t destination, struct range range)
{
    while (range.first < range.end && is_kept(publisher, range.first))
        range.first = send_packet(publisher, destination, range);
}

static void send_with_faults(struct publisher *publisher, size_t destination, struct range range,
                             uint64_t now_ns)
{
    const struct line_faults *faults = &publisher->faults.lines[destination - TO_LINE_A];
    struct range *overtaken = &publisher->overtaken[destination - TO_LINE_A];
    struct range earlier = *overtaken;
    *overtaken = (struct range){0};
    if (happens(&publisher->random, faults->drop)) {
        publisher->dropped++;
    } else if (!earlier.end && happens(&publisher->random, faults->reorder)) {
        *overtaken = range;
    } else if (publisher->postponed_count < MAX_POSTPONED &&
               happens(&publisher->random, faults->delay)) {
        publisher->postponed[publisher->postponed_count++] =
            (struct postponed){range, destination, now_ns + publisher->faults.delay_us * 1000};
    } else {
        for (int copies = 1 + happens(&publisher->random, faults->duplicate); copies; copies--)
            send_range(publisher, destination, range);
    }
    send_range(publisher, destination, earlier);
}

void publisher_publish(struct publisher *publisher, uint64_t now_ns, bool is_last)
{
    struct range fresh = {publisher->published, publisher->prepared > publisher->published
                                                    ? publisher->prepared
                                                    : publisher->stored};
    bool has_line_b = publisher->port->destination_count > TO_LINE_B;
    publisher->published = fresh.end;
    if ((is_last && publisher->faults.drop_last) ||
        happens(&publisher->random, publisher->faults.drop_both)) {
        publisher->dropped_on_both++;
        if (has_line_b)
            send_range(publisher, TO_LINE_B, (struct range){publisher->line_b_next, fresh.first});
        publisher->line_b_next = fresh.end;
        return;
    }

    send_with_faults(publisher, TO_LINE_A, fresh, now_ns);
    if (!has_line_b)
        return;
    struct range copy = {publisher->line_b_next, fresh.end};
    if (publisher->faults.repack && !is_last)
        copy.end -= random_below(&publisher->random, (uint32_t)(fresh.end - fresh.first) + 1);
    publisher->line_b_next = copy.end;
    send_with_faults(publisher, TO_LINE_B, copy, now_ns);
}

void publisher_catch_up(struct publisher *publisher, uint64_t now_ns)
{
    /* All wait equally long, so the first is always the next. */
    struct postponed *first = publisher->postponed;
    while (publisher->postponed_count && first->due_ns <= now_ns) {
        send_range(publisher, first->destination, first->range);
        memmove(first, first + 1, --publisher->postponed_count * sizeof *first);
    }
    for (size_t line = 0; line < 2 && now_ns == UINT64_MAX; line++) {
        send_range(publisher, TO_LINE_A + line, publisher->overtaken[line]);
        publisher->overtaken[line] = (struct range){0};
    }
}

/* Mold's answer is one packet, and IEX's as many as the messages need. */
bool publisher_serve(struct publisher *publisher, struct span request)
{
    struct range range;
    if (!packet_read_request(publisher->market, request, &range))
        return false;
    range.end = least(range.end, publisher->published);
    publisher->requests++;
    if (!range.first || range.first >= range.end || !is_kept(publisher, range.first))
        publisher->requests_unserved++;
    else if (happens(&publisher->random, publisher->faults.drop_replies))
        publisher->replies_dropped++;
    else if (publisher->market == MARKET_IEX)
        send_range(publisher, TO_TRADER, range);
    else
        send_packet(publisher, TO_TRADER, range);
    return true;
}

/* Line B must not announce messages that it has yet to send. IEX has no packet for the end: its
 * last message says so.
 */
void publisher_beat(struct publisher *publisher, bool ends_session)
{
    if (publisher->port->destination_count > TO_LINE_B && publisher->faults.repack) {
        send_range(publisher, TO_LINE_B,
                   (struct range){publisher->line_b_next, publisher->published});
        publisher->line_b_next = publisher->published;
    }
    build(publisher, (struct range){publisher->published, publisher->published});
    if (ends_session && publisher->market != MARKET_IEX)
        put16(publisher->packet + MOLD_COUNT, MOLD_END_OF_SESSION);
    for (size_t line = TO_LINE_A; line < publisher->port->destination_count; line++)
        publisher_send(publisher, line, publisher->packet, publisher->built_size);
    publisher->built = (struct range){0};
}
