#include "engine/feed.h"
#include "fuzz.h"
#include "venues/nasdaq/nasdaq.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct feed feed;
    struct hp_arena *arena = fresh_arena();
    struct span input = {data, size}, packet, message;
    unsigned char copy[256];
    uint64_t delivered = 0, now_ns = 0;
    require(!feed_init(&feed, arena, (struct held_room){FEED_HELD_PACKETS, 4096}, &nasdaq_feed,
                       fresh_log(arena), NULL));
    while (next_piece(&input, &packet)) {
        feed_accept(&feed, packet, (enum feed_line)(packet.size % LINE_COUNT), now_ns);
        while (feed.run.count || feed_resume(&feed)) {
            message = run_take(&feed.run);
            memcpy(copy, message.data, message.size);
            require(feed.run.sequence - 1 == ++delivered);
        }
        const struct sequencer *sequencer = &feed.sequencer;
        require(sequencer->next == delivered + 1 && sequencer->next <= sequencer->highest);
        if (feed_check(&feed, now_ns += 20000000, 30000000) == FEED_ASKS)
            require(sequencer_gap_end(sequencer) > sequencer->next);
    }
    return 0;
}
