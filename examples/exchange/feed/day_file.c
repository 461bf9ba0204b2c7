#include "feed/day_file.h"
#include "common/cli.h"
#include "common/units.h"
#include "random.h"

#define MEAN_PACKED_MESSAGES 6

enum {
    IP_AT = 14,
    UDP_AT = IP_AT + 20,
    PAYLOAD_AT = UDP_AT + 8,
};

struct day_file {
    FILE *out;
    struct deep_writer writer;
    uint64_t random;
    struct packet_header packet; /* that is being filled */
    unsigned char frame[PAYLOAD_AT + IEX_HEADER_BYTES + 2 + UINT16_MAX];
};

static void put_bare(void *context, struct span message)
{
    struct day_file *day = context;
    unsigned char length[2];
    put16(length, (uint16_t)message.size);
    fwrite_unlocked(length, 1, sizeof length, day->out);
    fwrite_unlocked(message.data, 1, message.size, day->out);
}

/* A pcap with times in ns, of Ethernet frames from 10.77.0.1 to 239.77.0.1:10378. */
static void begin_capture(struct day_file *day)
{
    static const uint32_t head[] = {0xA1B23C4D, 2 | 4 << 16, 0, 0, 262144, 1};
    static const unsigned char headers[PAYLOAD_AT] = {
        1, 0,    0x5E, 77, 0,  1, 2, 0,  0,  0, 0, 1,   8,  0, 0x45, 0,    0,    0,    0,
        0, 0x40, 0,    1,  17, 0, 0, 10, 77, 0, 1, 239, 77, 0, 1,    0x28, 0x8A, 0x28, 0x8A};
    fwrite_unlocked(head, 1, sizeof head, day->out);
    memcpy(day->frame, headers, sizeof headers);
    day->packet = (struct packet_header){{1, 1}, .size = IEX_HEADER_BYTES};
}

static void finish_ip_header(unsigned char *ip, size_t size)
{
    uint32_t sum = 0;
    put16(ip + 2, (uint16_t)size);
    put16(ip + 10, 0);
    for (size_t at = 0; at < UDP_AT - IP_AT; at += 2)
        sum += get16(ip + at);
    sum = (sum & 0xFFFF) + (sum >> 16);
    put16(ip + 10, (uint16_t) ~(sum + (sum >> 16)));
}

static void write_packet(struct day_file *day)
{
    struct packet_header *packet = &day->packet;
    uint32_t size = (uint32_t)(PAYLOAD_AT + packet->size);
    packet->time_ns = day->writer.time_ns;
    const uint32_t record[] = {(uint32_t)(packet->time_ns / NS_PER_S),
                               (uint32_t)(packet->time_ns % NS_PER_S), size, size};
    packet_write_header(MARKET_IEX, day->frame + PAYLOAD_AT, *packet);
    finish_ip_header(day->frame + IP_AT, size - IP_AT);
    put16(day->frame + UDP_AT + 4, (uint16_t)(size - UDP_AT));
    fwrite_unlocked(record, 1, sizeof record, day->out);
    fwrite_unlocked(day->frame, 1, size, day->out);
    packet->stream_offset += packet->size - IEX_HEADER_BYTES;
    packet->messages.first = packet->messages.end;
    packet->size = IEX_HEADER_BYTES;
}

/* Packets end at random, so some events span two. */
static void put_packed(void *context, struct span message)
{
    struct day_file *day = context;
    struct packet_header *packet = &day->packet;
    if (packet->size > IEX_HEADER_BYTES && (packet->size + 2 + message.size > MOLD_MAX_BYTES ||
                                            !random_below(&day->random, MEAN_PACKED_MESSAGES)))
        write_packet(day);
    packet->size = packet_append(MARKET_IEX, day->frame + PAYLOAD_AT, packet->size, message);
    packet->messages.end++;
}

int day_file_write(const struct source_options *options, const char *path, uint64_t count,
                   struct hp_error *err)
{
    static struct source source;
    static struct day_file day;
    bool is_capture = options->market == MARKET_IEX;
    FILE *file = NULL;
    int rc = source_open(&source, options, err);
    if (!rc && strcmp(path, "-") != 0 && !(rc = output_check(path, options->feed, err)))
        rc = output_open(&file, path, err);

    day.out = file ? file : stdout;
    day.random = options->seed;
    day.writer =
        (struct deep_writer){&source.market, is_capture ? put_packed : put_bare, .context = &day};
    if (!rc && is_capture)
        begin_capture(&day);
    for (struct span message;
         !rc && count-- && !ferror(day.out) && (rc = source_next(&source, &message, err)) > 0;
         rc = 0)
        source_tell(&source, message, &day.writer);
    if (!rc && is_capture)
        write_packet(&day);
    source_close(&source);
    return output_close(file, path, rc, err);
}
