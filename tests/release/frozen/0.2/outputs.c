/* Files that are renamed or removed while in use, and other troubles. */
#include "../0.1/check.h"

#include <hotpath/broadcast.h>
#include <hotpath/latest.h>
#include <hotpath/live.h>
#include <hotpath/output.h>
#include <hotpath/pcap.h>
#include <hotpath/trace.h>

static struct hp_trace trace;
static struct hp_ring ring;
static struct hp_broadcast broadcast;
static struct hp_latest latest;
static struct hp_live live;
static struct hp_live_reader reader;

int main(void)
{
    set_up(1 << 20);
    OK(hp_trace_init(&trace, &arena, &the_clock, (const char *[]){"in", NULL}, NULL, &err));
    OK(hp_trace_save(&trace, "rotated.trace", &err));
    OK(remove("rotated.trace"));
    hp_outputs_reopen();
    OK(hp_trace_drain(&trace));
    OK(hp_trace_close(&trace, &err));
    OK(remove("rotated.trace"));

    struct hp_ring_stats stats;
    OK(hp_ring_init(&ring, &arena, 8, 2, &err));
    hp_ring_read_stats(&ring, &stats);
    OK(hp_broadcast_init(&broadcast, &arena, 8, 2, &err));
    OK(hp_latest_init(&latest, &arena, 8, 2, &err));
    CHECK(!stats.removed && !hp_broadcast_is_removed(&broadcast) && !hp_latest_is_removed(&latest));

    CHECK(hp_pcap_dropped(&(struct hp_port){0}) == 0);
    CHECK(hp_clock_from_system_ns(&the_clock, 1000) == 1000);

    OK(hp_live_init(&live, &arena, 1, "", NULL, &err));
    OK(hp_live_attach(&live, &reader));
    CHECK(hp_live_attach(&live, &reader) == -EBUSY);
    hp_live_destroy(&live);
    return 0;
}
