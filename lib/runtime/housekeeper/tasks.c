/* The core's objects as tasks. Those of the optional archives are in their own folders. */
#include <hotpath/counters.h>
#include <hotpath/log.h>
#include <hotpath/trace.h>

#include "base/fail.h"
#include "base/units.h"
#include "os/os.h"
#include "runtime/counters/layout.h"
#include "runtime/housekeeper/keeper.h"
#include "runtime/journal/handle.h"
#include "runtime/trace/file.h"

#include <stdlib.h>

static int recalibrate(void *clock, struct hp_error *err)
{
    (void)err;
    hp_clock_recalibrate(clock);
    return 0;
}

int hp_housekeeper_add_clock(struct hp_housekeeper *keeper, struct hp_clock *clock,
                             struct hp_error *err)
{
    const struct hp_task task = {"clock", clock, NS_PER_S / 10, recalibrate, .never_blocks = true};
    return hp_priv_housekeeper_add(keeper, (struct own_task){task, .subject = clock}, err);
}

struct logs_task {
    size_t count;
    struct hp_log *logs[];
};

static int print_logs(void *context, FILE *out, struct hp_error *err)
{
    struct logs_task *self = context;
    return hp_log_drain_all(self->logs, self->count, out, err);
}

int hp_housekeeper_add_logs(struct hp_housekeeper *keeper, struct hp_log *const *logs, size_t count,
                            int fd, struct hp_error *err)
{
    if (count > HP_LOG_MAX_LOGS)
        return hp_priv_invalid(err, "at most %d logs can be merged, not %zu", HP_LOG_MAX_LOGS,
                               count);
    struct logs_task *self = malloc(sizeof *self + count * sizeof(struct hp_log *));
    if (!self)
        return hp_priv_system(err, ENOMEM, "cannot add %zu logs", count);
    self->count = count;
    memcpy(self->logs, logs, count * sizeof(struct hp_log *));
    const void *objects[2 * HP_LOG_MAX_LOGS];
    for (size_t i = 0; i < count; i++) {
        objects[2 * i] = logs[i];
        objects[2 * i + 1] = logs[i] ? logs[i]->clock : NULL;
    }
    const struct hp_task task = {"log", self, .print = print_logs, .fd = fd, .release = free};
    return hp_priv_housekeeper_add(keeper,
                                   (struct own_task){task, count ? logs[0] : NULL,
                                                     .drains_logs = true, .others = objects,
                                                     .other_count = 2 * count},
                                   err);
}

static int drain_trace(void *trace, struct hp_error *err)
{
    return hp_priv_trace_drain(trace, err);
}

int hp_housekeeper_add_trace(struct hp_housekeeper *keeper, struct hp_trace *trace,
                             struct hp_error *err)
{
    if (!trace->output)
        return hp_priv_invalid(err, "the trace has no file: call hp_trace_save() first");
    const struct hp_task task = {"trace", trace, .run = drain_trace};
    const void *clock = trace->clock;
    return hp_priv_housekeeper_add(
        keeper, (struct own_task){task, trace, .others = &clock, .other_count = 1}, err);
}

struct journal_task {
    struct hp_priv_journal_watch journal;
    uint64_t sync_period_ns;
    uint64_t synced_ns;
};

static int sync_journal(void *context, struct hp_error *err)
{
    struct journal_task *self = context;
    self->synced_ns = monotonic_ns();
    return hp_priv_journal_tend(&self->journal, true, err);
}

static int drain_journal(void *context, struct hp_error *err)
{
    struct journal_task *self = context;
    if (monotonic_ns() - self->synced_ns >= self->sync_period_ns)
        return sync_journal(self, err);
    return hp_priv_journal_tend(&self->journal, false, err);
}

static void release_journal(void *context)
{
    hp_priv_journal_unwatch(&((struct journal_task *)context)->journal);
    free(context);
}

int hp_housekeeper_add_journal(struct hp_housekeeper *keeper, struct hp_journal *journal,
                               uint64_t sync_period_ns, struct hp_error *err)
{
    if (!journal->cold)
        return hp_priv_invalid(err, "the journal is not open");
    struct journal_task *self = malloc(sizeof *self);
    if (!self)
        return hp_priv_system(err, ENOMEM, "cannot add a journal");
    *self = (struct journal_task){.sync_period_ns = sync_period_ns, .synced_ns = monotonic_ns()};
    hp_priv_journal_watch(&self->journal, journal);
    const struct hp_task task = {"journal", self, .run = drain_journal, .finish = sync_journal,
                                 .release = release_journal};
    return hp_priv_housekeeper_add(keeper,
                                   (struct own_task){task, journal, .outlives_subject = true}, err);
}

/* Of one kind or the other. */
struct ring_task {
    const struct hp_ring *ring;
    const struct hp_msgring *msgring;
    struct hp_counter *counter;
};

static int publish_ring(void *context, struct hp_error *err)
{
    (void)err;
    const struct ring_task *self = context;
    struct hp_ring_stats stats;
    if (self->ring)
        hp_ring_read_stats(self->ring, &stats);
    else
        hp_msgring_read_stats(self->msgring, &stats);
    hp_counter_set_ring(self->counter, stats.depth,
                        self->ring ? self->ring->capacity : self->msgring->capacity_bytes,
                        stats.full_count);
    hp_priv_counter_store(self->counter, WORD_PRODUCER, stats.producer + UINT64_C(1));
    hp_priv_counter_store(self->counter, WORD_CONSUMER, stats.consumer + UINT64_C(1));
    return 0;
}

static int add_ring(struct hp_housekeeper *keeper, struct ring_task self, struct hp_error *err)
{
    const struct hp_task task = {"counter", &self, .run = publish_ring, .never_blocks = true};
    const void *ring = self.ring ? (const void *)self.ring : self.msgring;
    return hp_priv_housekeeper_add(
        keeper, (struct own_task){task, ring, .context_bytes = sizeof self}, err);
}

int hp_housekeeper_add_ring(struct hp_housekeeper *keeper, const struct hp_ring *ring,
                            struct hp_counter *counter, struct hp_error *err)
{
    return add_ring(keeper, (struct ring_task){.ring = ring, .counter = counter}, err);
}

int hp_housekeeper_add_msgring(struct hp_housekeeper *keeper, const struct hp_msgring *ring,
                               struct hp_counter *counter, struct hp_error *err)
{
    return add_ring(keeper, (struct ring_task){.msgring = ring, .counter = counter}, err);
}
