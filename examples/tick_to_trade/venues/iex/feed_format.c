#include "common/hex.h"
#include "common/units.h"
#include "venues/iex/deep.h"
#include "venues/iex/iex.h"

/* A session's name is its number in eight hexadecimal digits. */
#define NAME_DIGITS 8

static void name_session(struct session_name *name, uint32_t session)
{
    uint64_t digits = htobe64(hex_digits(session));
    memset(name->text, ' ', sizeof name->text);
    memcpy(name->text, &digits, NAME_DIGITS);
}

static uint32_t session_of(const struct session_name *name)
{
    unsigned char digits[HEX_BYTES];
    uint64_t session = 0;
    memset(digits, '0', sizeof digits);
    memcpy(digits + sizeof digits - NAME_DIGITS, name->text, NAME_DIGITS);
    hex_read(digits, &session);
    return (uint32_t)session;
}

/* TOPS has the same header under another protocol. No packet marks the end of a session, but its
 * last message is the system event C.
 */
static bool open_packet(struct span packet, struct run *run, struct session_name *session)
{
    const unsigned char *bytes = packet.data;
    if (packet.size < IEX_HEADER_BYTES || bytes[0] != IEX_VERSION ||
        get_le16(bytes + IEX_PROTOCOL) != IEX_DEEP_PROTOCOL ||
        get_le32(bytes + IEX_CHANNEL) != IEX_DEEP_CHANNEL)
        return false;
    *run = (struct run){bytes + IEX_HEADER_BYTES, get_le64(bytes + IEX_SEQUENCE),
                        get_le16(bytes + IEX_COUNT), .is_low_first = true};
    size_t end = IEX_HEADER_BYTES + (size_t)get_le16(bytes + IEX_PAYLOAD_BYTES);
    size_t at = IEX_HEADER_BYTES, last = at;
    if (end > packet.size || run->sequence > INT64_MAX)
        return false;
    for (uint32_t i = 0; i < run->count; i++) {
        if (at + 2 > end)
            return false;
        last = at + 2;
        at = last + get_le16(bytes + at);
    }
    if (at > end)
        return false;
    run->ends_session =
        at - last >= deep_length('S') && bytes[last] == 'S' && bytes[last + DEEP_CODE] == 'C';
    name_session(session, get_le32(bytes + IEX_SESSION));
    return true;
}

static size_t write_rerequest(unsigned char *bytes, const struct session_name *session,
                              uint64_t first, uint64_t count)
{
    iex_begin_header(bytes, session_of(session));
    bytes[IEX_REQUEST_KIND] = IEX_BY_SEQUENCE;
    put_le32(bytes + IEX_REQUEST_RANGES, 1);
    put_le64(bytes + IEX_REQUEST_FIRST, first);
    put_le64(bytes + IEX_REQUEST_LAST, first + least(count, IEX_MESSAGES_PER_REQUEST) - 1);
    return IEX_REQUEST_BYTES;
}

/* A book is found only through its symbol's hash, so there is no address to fetch ahead. */
static void prefetch(const struct market *market, const struct run *run)
{
    (void)market, (void)run;
}

const struct feed_format iex_feed = {.name = "iex",
                                     .messages_name = "IEX DEEP",
                                     .transport_name = "IEX-TP",
                                     .open_packet = open_packet,
                                     .write_rerequest = write_rerequest,
                                     .messages_per_request = IEX_MESSAGES_PER_REQUEST,
                                     .has_levels = true,
                                     .has_unordered_times = true,
                                     .apply = deep_apply,
                                     .prefetch = prefetch,
                                     .is_readable = deep_is_readable,
                                     .time_ns = deep_time_ns};
