#include "venues/nasdaq/itch.h"
#include "venues/nasdaq/nasdaq.h"

static bool open_packet(struct span packet, struct run *run, struct session_name *session)
{
    if (!mold_open(run, packet))
        return false;
    memcpy(session->text, packet.data, MOLD_SESSION_BYTES);
    return true;
}

static size_t write_rerequest(unsigned char *bytes, const struct session_name *session,
                              uint64_t first, uint64_t count)
{
    mold_write_header(bytes, session->text, first,
                      (uint16_t)(count < MOLD_END_OF_SESSION ? count : MOLD_END_OF_SESSION - 1));
    return MOLD_HEADER_BYTES;
}

const struct feed_format nasdaq_feed = {.name = "nasdaq",
                                        .messages_name = "ITCH 5.0",
                                        .transport_name = "Mold",
                                        .open_packet = open_packet,
                                        .write_rerequest = write_rerequest,
                                        .apply = itch_apply,
                                        .prefetch = itch_prefetch,
                                        .plan = itch_plan,
                                        .is_readable = itch_is_readable,
                                        .time_ns = itch_time_ns,
                                        .snapshots = &glimpse_protocol,
                                        .files = &binary_file_format};
