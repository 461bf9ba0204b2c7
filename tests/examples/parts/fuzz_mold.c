#include "engine/feed.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct feed feed;
    struct hp_arena *arena = fresh_arena();
    struct span input = {data, size}, packet, message;
    unsigned char request[MOLD_HEADER_BYTES], copy[256];
    uint64_t delivered = 0, now_ns = 0;
    require(!feed_init(&feed, arena, fresh_log(arena), NULL));
    while (next_piece(&input, &packet)) {
        feed_accept(&feed, packet, (enum feed_line)(packet.size % LINE_COUNT));
        while (feed_next(&feed, &message)) {
            memcpy(copy, message.data, message.size);
            require(feed.run.sequence - 1 == ++delivered);
        }
        require(feed.next == delivered + 1 && feed.next <= feed.highest);
        if (feed_check(&feed, now_ns += 20000000, 30000000, request))
            require(get64(request + MOLD_SEQUENCE) == feed.next && get16(request + MOLD_COUNT));
    }
    return 0;
}
