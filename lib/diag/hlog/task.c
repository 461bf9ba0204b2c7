/* A histogram log as a housekeeper's task. */
#include <hotpath/hlog.h>

#include "base/fail.h"
#include "base/units.h"
#include "os/os.h"
#include "runtime/housekeeper/keeper.h"

#include <stdlib.h>

struct hlog_task {
    const struct hp_hist *live;
    struct hp_hist total, interval;
    struct hp_arena arena;
    uint64_t start_ns; /* of the present interval */
};

static int print_interval(void *context, FILE *out, struct hp_error *err)
{
    struct hlog_task *self = context;
    uint64_t now_ns = hp_priv_system_ns(CLOCK_REALTIME);
    int rc = hp_hist_snapshot(self->live, &self->total, &self->interval, err);
    if (rc == -ESTALE)
        hp_hist_reset(&self->total);
    if (rc)
        return rc;
    const struct hp_hlog_interval interval = {
        .start_ns = self->start_ns,
        .length_ns = now_ns > self->start_ns ? now_ns - self->start_ns : 0};
    self->start_ns = now_ns;
    return hp_hlog_write(out, &interval, &self->interval, err);
}

static void release(void *context)
{
    struct hlog_task *self = context;
    hp_arena_destroy(&self->arena);
    free(self);
}

static int print_header(char *header, size_t size_bytes, uint64_t start_ns, struct hp_error *err)
{
    FILE *out = fmemopen(header, size_bytes, "w");
    if (!out)
        return hp_priv_system(err, errno, "cannot add a histogram log");
    int rc = hp_hlog_write_header(out, start_ns, err);
    fclose(out);
    return rc;
}

int hp_housekeeper_add_hlog(struct hp_housekeeper *keeper, const struct hp_hist *hist,
                            uint64_t interval_ns, int fd, struct hp_error *err)
{
    const struct hp_hist_opts opts = {.highest = hist->highest, .digits = hist->digits};
    size_t size_bytes = 2 * hp_hist_footprint(&opts);

    /* From the heap, since no hot thread reads them and locked memory may be scarce. */
    struct hlog_task *self = calloc(1, sizeof *self + size_bytes);
    if (!self)
        return hp_priv_system(err, ENOMEM, "cannot add a histogram log");
    self->live = hist;
    self->start_ns = hp_priv_system_ns(CLOCK_REALTIME);
    char header[256];
    const struct hp_task task = {.name = "histogram log",
                                 .context = self,
                                 .period_ns = interval_ns ? interval_ns : NS_PER_S,
                                 .print = print_interval,
                                 .fd = fd,
                                 .release = release,
                                 .header = header};
    int rc = print_header(header, sizeof header, self->start_ns, err);
    if (!rc)
        rc = hp_arena_wrap(&self->arena, self + 1, size_bytes, NULL, err);
    if (!rc)
        rc = hp_hist_init(&self->total, &self->arena, &opts, err);
    if (!rc)
        rc = hp_hist_init(&self->interval, &self->arena, &opts, err);
    if (!rc)
        return hp_priv_housekeeper_add(keeper, (struct own_task){task, .subject = hist}, err);
    release(self);
    return rc;
}
