/* Opening, draining and closing a recorder, and the watched loop's own events. */
#include "diag/recorder/recorder.h"
#include "base/bits.h"
#include "base/fail.h"
#include "os/os.h"
#include "os/output.h"

#include <stdlib.h>
#include <unistd.h>

/* Twice what 10 ms can hold at the default long_ns. */
#define TURNS 2048
#define PROGRESS_NS 100000000

struct turn {
    uint64_t start_ns, end_ns;
    enum hp_event_kind kind;
};

size_t hp_recorder_footprint(const struct hp_recorder_opts *opts)
{
    (void)opts;
    return hp_ring_footprint(sizeof(struct turn), TURNS);
}

static void release(struct hp_recorder *recorder)
{
    hp_priv_recorder_close_sources(recorder->cold);
    free(recorder->cold->mounts);
    free(recorder->cold);
    recorder->cold = NULL;
}

int hp_recorder_open(struct hp_recorder *recorder, struct hp_arena *arena,
                     const struct hp_clock *clock, const char *path,
                     const struct hp_recorder_opts *opts, struct hp_error *err)
{
    size_t used_bytes = arena->used_bytes;
    bool allow_less = opts && opts->allow_less;
    *recorder = (struct hp_recorder){.long_ns = opts && opts->long_ns ? opts->long_ns : 10000};
    if (!clock || !path)
        return hp_priv_invalid(err, "a recorder needs a clock and a path");
    struct hp_priv_recorder *self = recorder->cold = calloc(1, sizeof *self);
    if (!self)
        return hp_priv_system(err, ENOMEM, "cannot make a recorder");
    hp_priv_reserve_standard_streams();
    self->clock = clock;
    self->thread_id = gettid();
    hp_priv_read_file(&self->mounts, HP_PRIV_MAX_FILE_BYTES, "/proc/self/mountinfo");
    self->throttled_ns = hp_priv_recorder_throttled_ns(self);

    int rc = hp_ring_init(&recorder->turns, arena, sizeof(struct turn), TURNS, err);
    int refusal =
        rc ? 0 : hp_priv_recorder_open_sources(self, &recorder->recorded, allow_less ? NULL : err);
    if (!rc && !(rc = allow_less ? 0 : refusal))
        rc = hp_priv_recorder_create(self, path, recorder->recorded, recorder->long_ns, err);
    if (rc) {
        release(recorder);
        arena->used_bytes = used_bytes;
        return rc;
    }
    self->noted_ns = self->drained_ns = self->progress_ns = self->looked_ns =
        hp_clock_now_ns(clock);
    recorder->turn_ns = recorder->idle_turn_ns = self->noted_ns;
    return 0;
}

void hp_priv_recorder_note_turn(struct hp_recorder *recorder, uint64_t now_ns)
{
    const struct turn turns[] = {{recorder->idle_turn_ns, recorder->turn_ns, HP_EVENT_BUSY},
                                 {recorder->turn_ns, now_ns, HP_EVENT_STALL}};
    for (const struct turn *turn = turns; turn < turns + 2; turn++)
        if (turn->end_ns >= turn->start_ns + recorder->long_ns)
            (void)!hp_ring_push(&recorder->turns.producer, turn, sizeof *turn);
}

static void drain(struct hp_recorder *recorder, bool is_last)
{
    struct hp_priv_recorder *self = recorder->cold;
    uint64_t now_ns = hp_clock_now_ns(self->clock);
    hp_priv_recorder_read_notes(self);
    struct turn turn;
    for (int left = TURNS; left-- && hp_ring_pop(&recorder->turns.consumer, &turn, sizeof turn);)
        hp_priv_recorder_write(self,
                               &(struct hp_event){turn.start_ns, turn.end_ns, 0, turn.kind, "", 0});

    struct hp_ring_stats stats;
    hp_ring_read_stats(&recorder->turns, &stats);
    if (stats.full_count > self->turns_lost)
        hp_priv_recorder_write(
            self, &(struct hp_event){self->drained_ns, hp_clock_now_ns(self->clock),
                                     stats.full_count - self->turns_lost, HP_EVENT_LOST, "", 0});
    self->turns_lost = stats.full_count;
    self->drained_ns = now_ns;
    if (!is_last && now_ns < self->progress_ns + PROGRESS_NS)
        return;

    uint64_t idle_ns =
        max_u64(__atomic_load_n(&recorder->idle_ns, __ATOMIC_RELAXED), self->idle_ns);
    hp_priv_recorder_write(self,
                           &(struct hp_event){self->progress_ns, now_ns, idle_ns - self->idle_ns,
                                              HP_EVENT_PROGRESS, "", 0});
    self->progress_ns = now_ns;
    self->idle_ns = idle_ns;
}

int hp_priv_recorder_drain(struct hp_recorder *recorder, struct hp_error *err)
{
    drain(recorder, false);
    return hp_priv_recorder_flush(recorder->cold, err);
}

int hp_recorder_drain(struct hp_recorder *recorder)
{
    return recorder->cold ? hp_priv_recorder_drain(recorder, NULL) : 0;
}

int hp_recorder_close(struct hp_recorder *recorder, struct hp_error *err)
{
    struct hp_priv_recorder *self = recorder->cold;
    if (!self)
        return 0;
    if (hp_priv_output_is_inherited(self->output)) {
        self->map = NULL; /* the kernel gives a forked child no copy of it */
    } else {
        drain(recorder, false);
        hp_priv_recorder_note_turn(recorder, recorder->turn_ns);
        drain(recorder, true);
        hp_priv_recorder_flush(self, NULL);
    }
    int rc = hp_priv_output_close(self->output, NULL, err);
    release(recorder);
    return rc;
}
