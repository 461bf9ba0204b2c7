/* Calls what 0.3 added to the broadcast, latest values and the journal. It writes in the current
 * folder.
 */
#include "../0.1/check.h"

#include <hotpath/broadcast.h>
#include <hotpath/journal.h>
#include <hotpath/latest.h>

#include <unistd.h>

int main(void)
{
    static struct hp_broadcast broadcast;
    static struct hp_latest latest;
    static struct hp_journal journal;
    struct hp_ring_stats stats;
    set_up((size_t)1 << 20);

    OK(hp_broadcast_init(&broadcast, &arena, 1, 2, &err));
    CHECK(!hp_broadcast_write(&broadcast.writer, "long", 4));
    hp_broadcast_read_stats(&broadcast, &stats);
    CHECK(stats.too_big_count == 1);
    OK(hp_latest_init(&latest, &arena, 1, 1, &err));
    CHECK(!hp_latest_version(&latest, 1));
    hp_latest_read_stats(&latest, &stats);
    CHECK(stats.too_big_count == 1);

    unlink("whole.journal");
    OK(hp_journal_open(&journal, "whole.journal",
                       &(struct hp_journal_opts){.refuse_incomplete = true}, &err));
    CHECK(!journal.recovery.why.code);
    OK(hp_journal_close(&journal, &err));
    return 0;
}
