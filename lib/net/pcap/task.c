/* A tap as a housekeeper's task. */
#include <hotpath/pcap.h>

#include "base/fail.h"
#include "runtime/housekeeper/keeper.h"

struct tap_task {
    struct hp_port *tap;
    uint64_t dropped;
};

static int drain(void *context, struct hp_error *err)
{
    struct tap_task *self = context;
    uint64_t before = self->dropped;
    int rc = hp_pcap_drain(self->tap, &self->dropped, err);
    if (rc || self->dropped == before)
        return rc;
    return hp_priv_fail(err, -ENOBUFS, HP_CAUSE_NO_SPACE, "record to a faster disk or reader",
                        "its ring was full, and %llu packets have gone unrecorded",
                        (unsigned long long)self->dropped);
}

int hp_housekeeper_add_tap(struct hp_housekeeper *keeper, struct hp_port *tap, struct hp_error *err)
{
    struct tap_task self = {tap, 0};
    const struct hp_task task = {"tap", &self, .run = drain};
    return hp_priv_housekeeper_add(keeper,
                                   (struct own_task){task, tap, .context_bytes = sizeof self}, err);
}
