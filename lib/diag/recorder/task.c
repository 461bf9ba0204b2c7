/* A recorder as a housekeeper's task. */
#include <hotpath/housekeeper.h>

#include "base/fail.h"
#include "diag/recorder/recorder.h"

static int drain(void *recorder, struct hp_error *err)
{
    return hp_priv_recorder_drain(recorder, err);
}

int hp_housekeeper_add_recorder(struct hp_housekeeper *keeper, struct hp_recorder *recorder,
                                struct hp_error *err)
{
    if (!recorder->cold)
        return hp_priv_invalid(err, "the recorder is not open");
    return hp_housekeeper_add(keeper, &(struct hp_task){"recorder", recorder, .run = drain}, err);
}
