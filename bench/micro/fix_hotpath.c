#include "fix.h"

#include "venues/fix/replies.h"

static bool encode(struct bench_round *round)
{
    static const struct venue_settings none;
    static struct fix_config config;
    static struct fix_writer writer;
    static unsigned char room[FIX_ROOM_BYTES];
    bench_require(fix_config_read(&config, true, "TRADER", &none, &bench_error));
    if (!fix_writer_init(&writer, true, config.sender, config.target, &config.header))
        return false;
    bench_resume();
    for (uint64_t i = 0; i < round->operations; i++) {
        const struct numbered_order wanted = order_numbered(i);
        struct order order = {wanted.id, .shares = wanted.shares, .price = wanted.price,
                              .side = wanted.buys ? BID : ASK};
        memcpy(order.symbol, wanted.symbol, SYMBOL_BYTES);
        size_t size =
            fix_write_request(&writer, &config, room,
                              &(struct fix_request){&order, i + 1, .wall_ns = wanted.wall_ns});
        round->digest += digest_of_message((const char *)room, size);
    }
    bench_pause();
    return true;
}

static bool decode(struct bench_round *round)
{
    static struct fill_text fills[FIX_FILLS];
    static struct fix_reader reader;
    struct fix_message message;
    struct reply reply;
    for (uint64_t i = 0; i < FIX_FILLS; i++)
        fills[i] = fill_numbered(i);
    bench_resume();
    for (uint64_t i = 0; i < round->operations; i++) {
        const struct fill_text *fill = &fills[i % FIX_FILLS];
        if (fix_parse((struct span){(const unsigned char *)fill->bytes, fill->size}, &message) !=
            FIX_WHOLE)
            return false;
        fix_read_reply(&reader, &message, &reply);
        round->digest += fix_number(&message, FIX_NUMBER) + reply.id + reply.match + reply.shares +
                         reply.price + reply.total_filled + (reply.side == BID) +
                         (unsigned char)reply.symbol[0] + (reply.kind == REPLY_FILLED);
    }
    bench_pause();
    return true;
}

BENCH_SUBJECTS
{
    bench_add((struct bench_subject){"fix.encode", "hotpath", .operations = FIX_OPERATIONS,
                                     .run = encode});
    bench_add((struct bench_subject){"fix.decode", "hotpath", .operations = FIX_OPERATIONS,
                                     .run = decode});
}
