#include "test.h"

#include "net/frame.h"

#define BOTH (HP_PRIV_VERIFY_IP | HP_PRIV_VERIFY_UDP)

static const struct hp_endpoint group = {0xEFCD0001, 26477};
static unsigned char bytes[2048];
static struct hp_priv_frame frame;

static size_t build(unsigned vlan_id, size_t payload_bytes)
{
    struct hp_priv_frame_source source = {0x020000000001, vlan_id, {0x7F000001, 4000}};
    struct hp_priv_frame_template template;
    hp_priv_frame_prepare(&template, &source, group, 1);
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = (unsigned char)random_u64();
    return hp_priv_frame_finish(&template, bytes, payload_bytes);
}

TEST(the_checksum_is_that_of_rfc_1071)
{
    static const unsigned char example[] = {0x00, 0x01, 0xF2, 0x03, 0xF4, 0xF5, 0xF6, 0xF7, 0x01};
    assert_int_equal(hp_priv_checksum(example, 8), 0x220D);
    assert_int_equal(hp_priv_checksum(example, 9), 0x210D);
}

TEST(built_frames_parse_back_at_every_size_with_and_without_a_tag)
{
    for (size_t size = 0; size <= 1472; size++) {
        size_t header_bytes = size % 2 ? 46 : 42;
        size_t frame_bytes = build(size % 2 ? 141 : 0, size);
        assert_int_equal(frame_bytes, header_bytes + size < 60 ? 60 : header_bytes + size);
        assert_int_equal(load_mac(bytes), 0x01005E4D0001);
        assert_int_equal(parse_ethernet(&frame, bytes, frame_bytes + size % 7, BOTH),
                         HP_PRIV_FRAME_UDP);
        assert_ptr_equal(frame.payload, bytes + header_bytes);
        assert_int_equal(frame.payload_bytes, size);
        assert_true(hp_endpoint_equal(frame.to, group));
        assert_int_equal(frame.from.port, 4000);
    }
}

TEST(a_cut_frame_is_never_taken)
{
    size_t frame_bytes = build(141, 30);
    for (size_t size = 0; size < frame_bytes; size++)
        assert_int_not_equal(parse_ethernet(&frame, bytes, size, 0), HP_PRIV_FRAME_UDP);
}

TEST(damage_is_found_by_the_checksum_that_covers_it)
{
    size_t frame_bytes = build(0, 30);
    bytes[50] ^= 1;
    assert_int_equal(parse_ethernet(&frame, bytes, frame_bytes, BOTH), HP_PRIV_FRAME_MALFORMED);
    assert_int_equal(parse_ethernet(&frame, bytes, frame_bytes, HP_PRIV_VERIFY_IP),
                     HP_PRIV_FRAME_UDP);
    store16(bytes + 40, 0);
    assert_int_equal(parse_ethernet(&frame, bytes, frame_bytes, BOTH), HP_PRIV_FRAME_UDP);
    bytes[22] ^= 1;
    assert_int_equal(parse_ethernet(&frame, bytes, frame_bytes, BOTH), HP_PRIV_FRAME_MALFORMED);
}

TEST(fragments_are_refused_and_other_protocols_told_apart)
{
    size_t frame_bytes = build(0, 30);
    store16(bytes + 20, 0x2000);
    assert_int_equal(parse_ethernet(&frame, bytes, frame_bytes, 0), HP_PRIV_FRAME_MALFORMED);
    store16(bytes + 20, 0x0001);
    assert_int_equal(parse_ethernet(&frame, bytes, frame_bytes, 0), HP_PRIV_FRAME_MALFORMED);
    bytes[23] = IPPROTO_TCP;
    assert_int_equal(parse_ethernet(&frame, bytes, frame_bytes, 0), HP_PRIV_FRAME_OTHER);
    store16(bytes + 12, TYPE_ARP);
    assert_int_equal(parse_ethernet(&frame, bytes, frame_bytes, 0), HP_PRIV_FRAME_OTHER);
}
