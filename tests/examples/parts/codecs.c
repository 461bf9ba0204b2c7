/* Both OUCH codecs against bytes laid out by hand, field by field, from Nasdaq's tables. */
/* clang-format off */
#include "test.h"

#include "venues/nasdaq/codecs.h"

#define TIME "\0\0\0\0\0\0\0\1"
#define SHARES "\0\0\1\x2C"      /* 300 */
#define PRICE "\0\x0F\x42\x40"   /* $100 */
#define WIDE_PRICE "\0\0\0\0" PRICE
#define MATCH "\0\0\0\0\0\0\0\x09"
#define TOKEN "000000000000AB"
#define OLD_TOKEN "000000000000AA"
#define NUMBER "\0\0\0\xAB"
#define OLD_NUMBER "\0\0\0\xAA"
#define CLIENT_ID "              "
#define REFERENCE "\0\0\0\0\0\0\0\7"
#define BYTES(text) ((struct span){(const unsigned char *)(text), sizeof(text) - 1})

static struct tokens tokens;
static const struct order order = {.id = 0xAB, .old_id = 0xAA, .symbol = "AAPL    ", .shares = 100, .price = 1000000,
                                   .filled = 200, .prevented = 1, .side = ASK, .is_short = true};
static unsigned char packet[128];

static void expect_request(size_t size, struct span wanted)
{
    assert_int_equal(size, SOUP_HEADER_BYTES + wanted.size);
    assert_true(get16(packet) == wanted.size + 1 && packet[SOUP_TYPE] == 'U');
    assert_memory_equal(packet + SOUP_HEADER_BYTES, wanted.data, wanted.size);
}

TEST(requests_have_the_venues_bytes)
{
    struct order timed = order;
    expect_request(ouch42_codec.write[REQUEST_ENTER](packet, &order),
                   BYTES("O" TOKEN "T" "\0\0\0\x64" "AAPL    " PRICE "\0\0\0\0" "    " "YPN" "\0\0\0\0" "NN"));
    expect_request(ouch42_codec.write[REQUEST_REPLACE](packet, &order), BYTES("U" OLD_TOKEN TOKEN SHARES PRICE "\0\0\0\0" "YN" "\0\0\0\0"));
    expect_request(ouch42_codec.write[REQUEST_CANCEL](packet, &order), BYTES("X" TOKEN "\0\0\0\0"));

    expect_request(ouch50_codec.write[REQUEST_ENTER](packet, &order), BYTES("O" NUMBER "T" "\0\0\0\x64" "AAPL    " WIDE_PRICE "3YPNN" CLIENT_ID "\0\0"));
    timed.time_in_force_s = 60;
    expect_request(ouch50_codec.write[REQUEST_REPLACE](packet, &timed),
                   BYTES("U" OLD_NUMBER NUMBER "\0\0\1\x2D" WIDE_PRICE "6YN" CLIENT_ID "\0\6" "\5\x0F\0\0\0\x3C"));
    for (timed.time_in_force_s = MARKET_HOURS; timed.time_in_force_s <= SYSTEM_HOURS; timed.time_in_force_s++) {
        ouch50_codec.write[REQUEST_ENTER](packet, &timed);
        assert_int_equal(packet[SOUP_HEADER_BYTES + 26], timed.time_in_force_s == MARKET_HOURS ? '0' : '5');
    }
    expect_request(ouch50_codec.write[REQUEST_CANCEL](packet, &order), BYTES("X" NUMBER "\0\0\0\0"));
    expect_request(ouch50_codec.write_query(packet), BYTES("Q"));
}

/* It is read with fields added at its end too, and not with any missing. */
static void expect_reply(const struct codec *codec, struct span bytes, struct reply wanted)
{
    unsigned char longer[128] = {0};
    struct reply got;
    memcpy(longer, bytes.data, bytes.size);
    assert_false(ouch_read_reply(codec->version, &tokens, (struct span){longer, bytes.size - 1}, &got));
    for (size_t more = 0; more < 10; more += 9) {
        assert_true(ouch_read_reply(codec->version, &tokens, (struct span){longer, bytes.size + more}, &got));
        assert_int_equal(got.kind, wanted.kind);
        assert_int_equal(got.id, bytes.data[0] == 'S' ? 0 : 0xAB);
        assert_int_equal(got.old_id, wanted.old_id);
        assert_int_equal(got.match, wanted.match);
        assert_int_equal(got.reference, wanted.reference);
        assert_int_equal(got.is_maker, wanted.is_maker || (got.symbol[0] && codec == &ouch42_codec));
        assert_int_equal(got.venue_ns, 1);
        assert_int_equal(got.side, wanted.side);
        assert_int_equal(got.shares, wanted.shares);
        assert_int_equal(got.price, wanted.price);
        assert_memory_equal(got.symbol, wanted.symbol, SYMBOL_BYTES);
    }
}

#define LIVE(what, ...) ((struct reply){what, __VA_ARGS__, .symbol = "AAPL    ", .side = ASK, .price = 1000000, .reference = 7})
#define FILL(what) ((struct reply){what, .match = 9, .shares = 300, .price = 1000000})

TEST(every_reply_of_ouch_42_is_read)
{
    const struct codec *codec = &ouch42_codec;
#define ORDER_42 TIME TOKEN "E" SHARES "AAPL    " PRICE "\0\0\0\0" "FIRM" "Y" REFERENCE "PN" "\0\0\0\0" "N"
    expect_reply(codec, BYTES("A" ORDER_42 "L "), LIVE(REPLY_ACCEPTED, .shares = 300));
    expect_reply(codec, BYTES("A" ORDER_42 "D "), LIVE(REPLY_ACCEPTED, .shares = 0));
    expect_reply(codec, BYTES("U" ORDER_42 "L" OLD_TOKEN " "), LIVE(REPLY_REPLACED, .old_id = 0xAA, .shares = 300));
    expect_reply(codec, BYTES("E" TIME TOKEN SHARES PRICE "R" MATCH), FILL(REPLY_FILLED));
    expect_reply(codec, BYTES("E" TIME TOKEN SHARES PRICE "A" MATCH), (struct reply){REPLY_FILLED, .is_maker = true, .match = 9, .shares = 300, .price = 1000000});
    expect_reply(codec, BYTES("G" TIME TOKEN SHARES PRICE "R" MATCH "\0\0\0\1" "I"), FILL(REPLY_FILLED));
    expect_reply(codec, BYTES("F" TIME TOKEN SHARES PRICE "R" MATCH "N"), FILL(REPLY_CORRECTED));
    expect_reply(codec, BYTES("B" TIME TOKEN MATCH "E"), (struct reply){REPLY_BROKEN, .match = 9});
    expect_reply(codec, BYTES("C" TIME TOKEN SHARES "U"), (struct reply){REPLY_CANCELED, .shares = 300});
    expect_reply(codec, BYTES("D" TIME TOKEN SHARES "Q" "\0\0\0\1" PRICE "R"), (struct reply){REPLY_PREVENTED, .shares = 300});
    expect_reply(codec, BYTES("M" TIME TOKEN "T" SHARES), (struct reply){REPLY_RESIZED, .side = ASK, .shares = 300});
    expect_reply(codec, BYTES("J" TIME TOKEN "X"), (struct reply){REPLY_REJECTED, .reason = 'X'});
    expect_reply(codec, BYTES("P" TIME TOKEN), (struct reply){.kind = REPLY_NOTICE});
    expect_reply(codec, BYTES("I" TIME TOKEN), (struct reply){.kind = REPLY_NOTICE});
    expect_reply(codec, BYTES("T" TIME TOKEN PRICE "Y" REFERENCE), (struct reply){REPLY_NOTICE, .price = 1000000, .reference = 7});
    expect_reply(codec, BYTES("S" TIME "S"), (struct reply){.kind = REPLY_NOTICE});
    expect_reply(codec, BYTES("S" TIME "E"), (struct reply){.kind = REPLY_DAY_OVER});

    struct reply got;
    const struct span strange[] = {BYTES("A" ORDER_42 "? "), BYTES("\xC1" ORDER_42 "L ")};
    for (size_t i = 0; i < 2; i++)
        assert_false(ouch_read_reply(codec->version, &tokens, (struct span){strange[i].data, strange[i].size}, &got));
    const struct span foreign[] = {BYTES("P" TIME "somebody else "), BYTES("P" TIME "FFFFFFFFFFFFFF"), BYTES("P" TIME "somebody else ")};
    for (size_t i = 0; i < 3; i++)
        assert_true(ouch_read_reply(codec->version, &tokens, foreign[i], &got) && got.id == FIRST_FOREIGN_ID + i % 2);
}

TEST(every_reply_of_ouch_50_is_read)
{
    const struct codec *codec = &ouch50_codec;
#define ORDER_50 NUMBER "S" SHARES "AAPL    " WIDE_PRICE "0Y" REFERENCE "PNN"
    expect_reply(codec, BYTES("A" TIME ORDER_50 "L" CLIENT_ID "\0\0"), LIVE(REPLY_ACCEPTED, .shares = 300));
    expect_reply(codec, BYTES("U" TIME OLD_NUMBER ORDER_50 "D" CLIENT_ID "\0\0"), LIVE(REPLY_REPLACED, .old_id = 0xAA));
    expect_reply(codec, BYTES("E" TIME NUMBER SHARES WIDE_PRICE "R" MATCH "\0\0"), FILL(REPLY_FILLED));
    expect_reply(codec, BYTES("B" TIME NUMBER MATCH "E" CLIENT_ID), (struct reply){REPLY_BROKEN, .match = 9});
    expect_reply(codec, BYTES("C" TIME NUMBER SHARES "U"), (struct reply){REPLY_CANCELED, .shares = 300});
    expect_reply(codec, BYTES("D" TIME NUMBER SHARES "Q" "\0\0\0\1" WIDE_PRICE "R"), (struct reply){REPLY_PREVENTED, .shares = 300});
    expect_reply(codec, BYTES("M" TIME NUMBER "B" SHARES), (struct reply){REPLY_RESIZED, .shares = 300});
    expect_reply(codec, BYTES("J" TIME NUMBER "\0\x17" CLIENT_ID), (struct reply){REPLY_REJECTED, .reason = 0x17});
    expect_reply(codec, BYTES("X" TIME NUMBER), (struct reply){.kind = REPLY_NOTICE});
    expect_reply(codec, BYTES("G" TIME NUMBER), (struct reply){.kind = REPLY_NOTICE});
    expect_reply(codec, BYTES("P" TIME NUMBER), (struct reply){.kind = REPLY_NOTICE});
    expect_reply(codec, BYTES("I" TIME NUMBER), (struct reply){.kind = REPLY_NOTICE});
    expect_reply(codec, BYTES("T" TIME NUMBER WIDE_PRICE "Y" REFERENCE), (struct reply){REPLY_NOTICE, .price = 1000000, .reference = 7});
    expect_reply(codec, BYTES("R" TIME NUMBER "R" "\0\0"), (struct reply){.kind = REPLY_NOTICE});
    expect_reply(codec, BYTES("Q" TIME NUMBER), (struct reply){.kind = REPLY_NEXT_ID});
    expect_reply(codec, BYTES("S" TIME "E"), (struct reply){.kind = REPLY_DAY_OVER});
}

TEST(a_soup_number_is_padded_on_either_side)
{
    static const char *const twelves[] = {"                  12", "12                  ", "00000000000000000012"};
    for (size_t i = 0; i < 3; i++)
        assert_int_equal(soup_read_number((const unsigned char *)twelves[i]), 12);
    assert_int_equal(soup_read_number((const unsigned char *)"1                  2"), 0);
    assert_int_equal(soup_read_number((const unsigned char *)"99999999999999999999"), 0);
}
