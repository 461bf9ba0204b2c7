/* A recorder as a housekeeper's task. */
#include "base/fail.h"
#include "diag/recorder/recorder.h"
#include "runtime/housekeeper/keeper.h"

static int drain(void *recorder, struct hp_error *err)
{
    return hp_priv_recorder_drain(recorder, ROUTINE_DRAIN, err);
}

static int flush(void *recorder, struct hp_error *err)
{
    return hp_priv_recorder_drain(recorder, FLUSHING_DRAIN, err);
}

int hp_housekeeper_add_recorder(struct hp_housekeeper *keeper, struct hp_recorder *recorder,
                                struct hp_error *err)
{
    if (!recorder->cold)
        return hp_priv_invalid(err, "the recorder is not open");
    const struct hp_task task = {"recorder", recorder, .run = drain};
    return hp_priv_housekeeper_add(
        keeper, (struct own_task){task, .subject = recorder, .flush = flush}, err);
}
