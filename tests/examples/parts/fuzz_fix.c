#include "fuzz.h"
#include "orders/account.h"
#include "venues/fix/replies.h"

static void take(struct account *account, struct span bytes)
{
    static struct fix_reader reader;
    struct fix_message message;
    for (enum fix_framing framing; (framing = fix_parse(bytes, &message));) {
        struct reply reply;
        char text[MAX_REASON_BYTES];
        uint64_t seconds;
        require(message.size && message.size <= bytes.size);
        if (framing == FIX_WHOLE) {
            fix_read_time(fix_text(&message, FIX_SENDING_TIME), &seconds);
            fix_read_reply(&reader, &message, &reply);
            fix_explain(&reader, reply.reason, text);
            account_book(account, &reply, &(struct fate){0});
        }
        bytes = (struct span){bytes.data + message.size, bytes.size - message.size};
    }
}

/* A fuzzer would seldom find a right sum or our tags. So each piece is also made into a message, in
 * which a high byte begins one of those fields.
 */
static size_t frame(unsigned char *room, struct span piece)
{
    static const char *const fields[] = {"11=",          "11=00000000000001",
                                         "41=",          "37=",
                                         "17=",          "19=",
                                         "20=",          "150=",
                                         "39=",          "55=",
                                         "55=A",         "54=",
                                         "54=1",         "44=",
                                         "151=",         "151=5",
                                         "32=",          "31=",
                                         "32=1\00131=1", "102=",
                                         "434=",         "45=",
                                         "379=",         "58=",
                                         "95=",          "97=Y",
                                         "52="};
    static const struct fix_part no_more;
    struct fix_writer writer;
    fix_writer_init(&writer, true, "A", "B", &no_more);
    unsigned char *at = fix_begin(&writer, room, "8893j"[piece.size % 5], 1, 0);
    for (size_t i = 0; i < piece.size && at < room + FIX_ROOM_BYTES - 64; i++) {
        const char *field = fields[piece.data[i] % (sizeof fields / sizeof *fields)];
        at = piece.data[i] < 128 ? fix_put_char(at, piece.data[i])
                                 : fix_put_bytes(fix_put_char(at, SOH), field, strlen(field));
    }
    return fix_finish(room, at);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    unsigned char room[FIX_ROOM_BYTES];
    struct span input = {data, size}, piece;
    struct account account;
    require(!account_init(&account, fresh_arena(), 1, 4, NULL));
    take(&account, input);
    while (next_piece(&input, &piece)) {
        size_t framed_size = frame(room, piece);
        unsigned char *exact = malloc(framed_size); /* so that a read past its end is caught */
        require(exact);
        take(&account, (struct span){memcpy(exact, room, framed_size), framed_size});
        free(exact);
    }
    require(account.open_count || (!account.unanswered && !account.cancels_owed));
    return 0;
}
