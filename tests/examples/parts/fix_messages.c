/* FIX's bytes: framing, numbers, our requests, the venue's replies, and the settings. */
#include "fix_texts.h"

#include "common/units.h"
#include "venues/fix/replies.h"

#include <time.h>

static struct fix_message message;
static struct fix_reader reader;
static struct fix_config config;

static struct span span_of(const char *text)
{
    return (struct span){(const unsigned char *)text, strlen(text)};
}

TEST(a_message_is_whole_only_with_its_last_byte_and_garbled_by_any_wrong_one)
{
    unsigned char bytes[256];
    struct span whole = framed("35=8|34=7|9999999=x|354=5|355=a|b=c|58=first|58=second|55=|");
    for (size_t size = 0; size < whole.size; size++)
        assert_int_equal(fix_parse((struct span){whole.data, size}, &message), FIX_INCOMPLETE);
    assert_int_equal(fix_parse(whole, &message), FIX_WHOLE);
    assert_true(message.size == whole.size && fix_number(&message, FIX_NUMBER) == 7);
    assert_true(fix_equals(fix_text(&message, FIX_TEXT), "first") &&
                !fix_has(&message, FIX_SYMBOL));

    /* The message behind a garbled one is still found. */
    for (size_t at = 0; at < whole.size; at++) {
        struct span rest = {bytes, 2 * whole.size};
        memcpy((unsigned char *)memcpy(bytes, whole.data, whole.size) + whole.size, whole.data,
               whole.size);
        bytes[at]++;
        while (fix_parse(rest, &message) == FIX_GARBLED)
            rest = (struct span){rest.data + message.size, rest.size - message.size};
        assert_true(rest.data == bytes + whole.size && message.size == whole.size);
    }
    assert_int_equal(fix_parse(framed("35=8|34=7|95=50|96=short|"), &message), FIX_GARBLED);
}

TEST(numbers_prices_and_times_are_written_and_read_as_libc_does)
{
    for (int round = 0; round < 20000; round++) {
        unsigned char text[64] = {0};
        char wanted[64];
        uint64_t number = random_u64() >> random_under(64), read;
        uint32_t price = (uint32_t)number / (round % 2 ? 100 : 1) * (round % 2 ? 100 : 1),
                 read_price;
        time_t seconds = (time_t)(946684800 + random_under(4000000000));
        *fix_put_number(text, number) = 0;
        snprintf(wanted, sizeof wanted, "%lu", number);
        assert_string_equal(text, wanted);
        *fix_put_price(text, price) = 0;
        snprintf(wanted, sizeof wanted, price % 100 ? "%.4f" : "%.2f", price / 1e4);
        assert_string_equal(text, wanted);
        assert_true(fix_read_price(span_of(wanted), &read_price) && read_price == price);
        *fix_put_time(text, (uint64_t)seconds * NS_PER_S + 7 * NS_PER_MS) = 0;
        strftime(wanted, sizeof wanted, "%Y%m%d-%H:%M:%S.007", gmtime(&seconds));
        assert_string_equal(text, wanted);
        assert_true(fix_read_time(span_of(wanted), &read) && read == (uint64_t)seconds);
    }
    uint32_t price;
    uint64_t shares;
    assert_true(fix_read_price(span_of(".5"), &price) && price == 5000);
    assert_true(fix_read_price(span_of("010.000050001"), &price) && price == 100001);
    assert_true(fix_read_whole(span_of("100.00"), &shares) && shares == 100);
    static const char *const wrong[] = {
        "", ".", "-1", "1e3", "1 ", "429496.7296", "99999999999999999999999"};
    for (size_t i = 0; i < sizeof wrong / sizeof *wrong; i++)
        assert_false(fix_read_price(span_of(wrong[i]), &price) ||
                     fix_read_whole(span_of(wrong[i]), &shares));
}

static int configure(const char *part, const char *name, const char *value)
{
    static struct venue_settings settings = {
        3, {{"", "account", "A#1", 0}, {"short_sale", "114", "N", 0}}};
    snprintf(settings.items[2].part, sizeof settings.items->part, "%s", part);
    snprintf(settings.items[2].name, sizeof settings.items->name, "%s", name);
    snprintf(settings.items[2].value, sizeof settings.items->value, "%s", value);
    return fix_config_read(&config, false, "DESK", &settings, &err);
}

static void expect_request(struct order order, const char *body)
{
    unsigned char room[FIX_ROOM_BYTES];
    struct fix_writer writer;
    assert_true(fix_writer_init(&writer, false, config.sender, config.target, &config.header));
    size_t size = fix_write_request(
        &writer, &config, room, &(struct fix_request){&order, 26, .wall_ns = 1767364200123456789});
    struct span wanted = framed(
        text_of("35=%c|49=DESK|56=VENUE|50=ME|34=26|52=20260102-14:30:00.123|11=000000000000AB%s",
                "DGF"[order.request], body));
    assert_int_equal(size, wanted.size);
    assert_memory_equal(room, wanted.data, size);
}

TEST(each_request_has_the_tags_that_both_versions_require)
{
    struct order order = {0xAB, .symbol = "BRK.B   ", .shares = 300, .price = 1000100};
    assert_ok(configure("header", "50", "ME"));
    expect_request(
        order, "|55=BRK.B|54=1|60=20260102-14:30:00.123|38=300|40=2|44=100.01|59=3|21=1|1=A#1|");
    order =
        (struct order){0xAB, 0xAA, 0, "ABCDEFGH", 70, 1, 3600, 30, 0, ASK, REQUEST_REPLACE, true};
    expect_request(
        order,
        "|41=000000000000AA|55=ABCDEFGH|54=5|60=20260102-14:30:00.123|38=100|40=2|44=0.0001|59=6|"
        "126=20260102-15:30:00.123|21=1|1=A#1|114=N|");
    order.request = REQUEST_CANCEL;
    expect_request(
        order, "C0001A|41=000000000000AB|55=ABCDEFGH|54=5|60=20260102-14:30:00.123|38=100|1=A#1|");
}

TEST(a_setting_that_could_break_a_message_is_refused)
{
    static const char *const wrong[][4] = {
        {"", "sender", "A\001B", "separator"},   {"order", "58", "a|44=1", "separator"},
        {"", "target", "", "is empty"},          {"", "account", "2", "a second time"},
        {"order", "44", "1", "writes itself"},   {"order", "x", "1", "no tag's number"},
        {"orders", "47", "P", "has no place"},   {"", "password", "x", "is none of"},
        {"", "heartbeat_s", "0", "1 to 3600"},   {"order", "1", "B", "set by account"},
        {"order", "57", "DESK", "venue.header"},
    };
    for (size_t i = 0; i < sizeof wrong / sizeof *wrong; i++)
        assert_error(configure(wrong[i][0], wrong[i][1], wrong[i][2]), -EINVAL, HP_CAUSE_ARGUMENT,
                     wrong[i][3]);
}

/* Separators are looked for in blocks, so every field is tried at every place in one. */
TEST(a_field_is_found_wherever_it_lies)
{
    for (int size = 1; size < 200; size++) {
        const char *body =
            text_of("35=A|9999=%0*d|95=3|96=a|b|58=%0*d|7=5|", size, 0, size % 70 + 1, 0);
        assert_int_equal(fix_parse(framed(body), &message), FIX_WHOLE);
        assert_true(fix_equals(fix_text(&message, FIX_PASSWORD), "a\001b"));
        assert_int_equal(fix_text(&message, FIX_TEXT).size, size % 70 + 1);
        assert_int_equal(fix_number(&message, FIX_BEGIN_NUMBER), 5);
    }
}

TEST(an_id_is_ours_only_if_each_byte_is_a_hexadecimal_digit)
{
    for (int byte = 0; byte < 256; byte++) {
        for (size_t place = 0; place < HEX_BYTES; place++) {
            char text[] = "0123456789ABEF";
            uint64_t number;
            text[place] = (char)byte;
            bool is_right = byte && strchr("0123456789ABCDEF", byte);
            assert_int_equal(hex_read((unsigned char *)text, &number), is_right);
            assert_true(!is_right || number == strtoull(text, NULL, 16));
        }
    }
}

static struct reply read_reply(const char *body)
{
    struct reply reply;
    assert_int_equal(fix_parse(framed(body), &message), FIX_WHOLE);
    fix_read_reply(&reader, &message, &reply);
    return reply;
}

#define OURS "11=000000000000AB|"
#define CANCEL "11=000000000000ABC00009|41=000000000000AB|"
#define TERMS "37=X1|55=AAPL|54=2|151=70|"
#define TRADE "32=30|31=10|"

TEST(every_reply_of_both_versions_is_read)
{
    static const struct {
        const char *body;
        enum reply_kind kind;
        uint32_t shares;
        uint64_t match;
    } rows[] = {
        {"35=8|" OURS TERMS "17=1|20=0|150=0|", REPLY_ACCEPTED, 70, 0},
        {"35=8|" OURS TERMS "17=1|20=0|150=0|97=Y|", REPLY_NOTICE, 0, 0},
        {"35=8|" OURS TERMS "17=2|150=5|41=000000000000AA|", REPLY_REPLACED, 70, 0},
        {"35=8|" OURS TERMS TRADE "17=3|20=0|150=1|", REPLY_FILLED, 30, 3},
        {"35=8|" TERMS TRADE "17=4|150=F|", REPLY_FILLED, 30, 4},
        {"35=8|" OURS TERMS TRADE "17=5|19=3|20=1|150=2|", REPLY_BROKEN, 0, 3},
        {"35=8|" OURS TERMS TRADE "17=6|19=4|150=G|", REPLY_CORRECTED, 30, 4},
        {"35=8|" OURS TERMS TRADE "17=7|19=6|20=2|150=1|", REPLY_CORRECTED, 30, 4},
        {"35=8|" OURS TERMS "17=8|19=7|150=H|", REPLY_BROKEN, 0, 4},
        {"35=UCC|" OURS TRADE "17=9|19=3|", REPLY_BROKEN, 0, 3},
        {"35=8|" OURS TERMS TRADE "17=0|20=3|150=2|", REPLY_NOTICE, 0, 0},
        {"35=8|" OURS TERMS "17=10|150=E|", REPLY_NOTICE, 0, 0},
        {"35=8|" OURS TERMS "17=11|150=D|", REPLY_RESIZED, 70, 0},
        {"35=8|" OURS TERMS "17=12|150=C|", REPLY_CANCELED, ALL_SHARES, 0},
        {"35=8|" CANCEL TERMS "17=13|150=4|", REPLY_CANCELED, ALL_SHARES, 0},
        {"35=8|11=desk|41=000000000000AB|" TERMS "17=14|150=4|", REPLY_CANCELED, ALL_SHARES, 0},
        {"35=8|" OURS TERMS "17=15|150=8|", REPLY_REJECTED, 0, 0},
        {"35=9|" OURS "41=000000000000AA|39=0|434=2|", REPLY_REJECTED, 0, 0},
        {"35=9|" CANCEL "39=4|434=1|102=0|", REPLY_CANCELED, ALL_SHARES, 0},
        {"35=9|" CANCEL "39=8|434=1|102=1|", REPLY_UNKNOWN_ORDER, 0, 0},
        {"35=9|" CANCEL "39=0|434=1|102=1|", REPLY_CANCEL_REFUSED, 0, 0},
        {"35=9|" CANCEL "39=8|434=1|", REPLY_CANCEL_REFUSED, 0, 0},
        {"35=9|" CANCEL "39=8|434=1|102=2|", REPLY_CANCEL_REFUSED, 0, 0},
        {"35=9|" CANCEL "39=2|434=1|102=0|", REPLY_CANCEL_REFUSED, 0, 0},
        {"35=9|" CANCEL "39=E|434=1|102=3|", REPLY_CANCEL_REFUSED, 0, 0},
        {"35=3|45=8|373=5|58=Price|", REPLY_REJECTED, 0, 0},
        {"35=j|45=9|372=F|380=3|", REPLY_CANCEL_REFUSED, 0, 0},
        {"35=j|379=000000000000AB|380=5|", REPLY_REJECTED, 0, 0},
        {"35=8|" OURS TERMS "17=16|150=F|32=0.5|31=10|", REPLY_UNREADABLE, 0, 0},
        {"35=8|" OURS TERMS "17=17|150=F|32=1|", REPLY_UNREADABLE, 0, 0},
    };
    fix_note_sent(&reader, 8, &(struct order){.id = 0xAB});
    fix_note_sent(&reader, 9, &(struct order){.id = 0xAB, .request = REQUEST_CANCEL});
    for (size_t i = 0; i < sizeof rows / sizeof *rows; i++) {
        struct reply reply = read_reply(rows[i].body);
        assert_string_equal(text_of("%zu: %d %u %lx", i, reply.kind, reply.shares, reply.id),
                            text_of("%zu: %d %u ab", i, rows[i].kind, rows[i].shares));
        assert_true(!rows[i].match || reply.match == rows[i].match);
    }
    char text[MAX_REASON_BYTES];
    fix_explain(&reader, read_reply("35=3|45=8|373=5|58=Price|").reason, text);
    assert_string_equal(text, "a session reject, code 5: Price");
    assert_int_equal(read_reply("35=3|45=4104|373=5|").kind, REPLY_NOTICE);
    uint64_t id = read_reply("35=8|11=by hand|" TERMS "17=20|150=0|").id;
    assert_true(id >= FIX_FIRST_FOREIGN_ID && fix_equals(fix_foreign_id(&reader, id), "by hand"));
}
