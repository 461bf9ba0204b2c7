/* A trace in memory, and the arithmetic of its records. */
#include "base/bits.h"
#include "base/fail.h"
#include "os/output.h"
#include "runtime/trace/file.h"

static size_t capacity_of(const struct hp_trace_opts *opts)
{
    return opts && opts->capacity ? opts->capacity : 4096;
}

size_t hp_trace_footprint(const struct hp_trace_opts *opts)
{
    return hp_ring_footprint(sizeof(struct hp_request), capacity_of(opts));
}

static int take_names(struct hp_trace_marks *marks, const char *const *names, struct hp_error *err)
{
    for (; names && *names && marks->count < HP_TRACE_MAX_MARKS; names++) {
        size_t length = strlen(*names);
        if (!length || length >= HP_TRACE_NAME_BYTES)
            return hp_priv_invalid(err, "a mark's name has 1 to %d bytes, and \"%s\" has %zu",
                                   HP_TRACE_NAME_BYTES - 1, *names, length);
        for (unsigned earlier = 0; earlier < marks->count; earlier++)
            if (!strcmp(marks->names[earlier], *names))
                return hp_priv_invalid(err, "two marks are named \"%s\"", *names);
        memcpy(marks->names[marks->count++], *names, length);
    }
    if (!names || !marks->count || *names)
        return hp_priv_invalid(err, "a trace has 1 to %d marks", HP_TRACE_MAX_MARKS);
    return 0;
}

int hp_trace_init(struct hp_trace *trace, struct hp_arena *arena, const struct hp_clock *clock,
                  const char *const *names, const struct hp_trace_opts *opts, struct hp_error *err)
{
    *trace = (struct hp_trace){.clock = clock};
    if (!clock)
        return hp_priv_invalid(err, "a trace needs a clock");
    if (opts)
        trace->opts = *opts;
    if (!trace->opts.generation)
        trace->opts.generation = hp_clock_wall_ns(clock);
    int rc = take_names(&trace->marks, names, err);
    return rc ? rc
              : hp_ring_init(&trace->ring, arena, sizeof(struct hp_request), capacity_of(opts),
                             err);
}

uint64_t hp_trace_dropped(const struct hp_trace *trace)
{
    return __atomic_load_n(&trace->ring.link.header->full_count, __ATOMIC_RELAXED) +
           __atomic_load_n(&trace->unsaved, __ATOMIC_RELAXED);
}

static bool take(struct hp_trace *trace, struct hp_trace_record *record)
{
    struct hp_request request;
    if (!hp_ring_pop(&trace->ring.consumer, &request, sizeof request))
        return false;
    *record = (struct hp_trace_record){
        .instance = trace->opts.instance,
        .generation = trace->opts.generation,
        .id = request.id,
        .outcome = request.outcome < HP_OUTCOME_ERROR ? request.outcome : HP_OUTCOME_ERROR,
        .foreign = request.foreign & ((1u << trace->marks.count) - 1),
        .wall_offset_ns = hp_clock_to_wall_ns(trace->clock, 0),
        .dropped = hp_trace_dropped(trace)};
    for (unsigned mark = 0; mark < trace->marks.count; mark++) {
        uint64_t stamp = request.stamps[mark];
        bool is_ticks = stamp && !(request.foreign >> mark & 1);
        record->marks_ns[mark] = is_ticks ? hp_clock_at_ns(trace->clock, stamp) : stamp;
        record->threads[mark] = request.threads[mark];
    }
    if (trace->output)
        hp_priv_trace_write(trace, record);
    return true;
}

bool hp_trace_read(struct hp_trace *trace, struct hp_trace_record *record)
{
    bool found = take(trace, record);
    if (!found && trace->output)
        hp_priv_output_flush(trace->output, NULL);
    return found;
}

int hp_priv_trace_drain(struct hp_trace *trace, struct hp_error *err)
{
    struct hp_trace_record record;
    for (size_t left = trace->ring.capacity; left && take(trace, &record);)
        left--;
    return trace->output ? hp_priv_output_flush(trace->output, err) : 0;
}

int hp_trace_drain(struct hp_trace *trace)
{
    return hp_priv_trace_drain(trace, NULL);
}

int hp_trace_close(struct hp_trace *trace, struct hp_error *err)
{
    if (!trace->output)
        return 0;
    if (!hp_priv_output_is_inherited(trace->output))
        hp_trace_drain(trace);
    uint64_t lost = 0, counted = hp_priv_output_lost(trace->output);
    int rc = hp_priv_output_close(trace->output, &lost, err);
    __atomic_store_n(&trace->unsaved, trace->unsaved + lost - counted, __ATOMIC_RELAXED);
    trace->output = NULL;
    return rc;
}

bool hp_trace_stage_ns(const struct hp_trace_record *record, unsigned mark, uint64_t *stage_ns)
{
    if (mark >= HP_TRACE_MAX_MARKS)
        return false;
    uint64_t start_ns = 0;
    for (unsigned earlier = 0; earlier < mark; earlier++)
        start_ns = max_u64(start_ns, record->marks_ns[earlier]);
    if (!start_ns || record->marks_ns[mark] < start_ns)
        return false;
    *stage_ns = record->marks_ns[mark] - start_ns;
    return true;
}

bool hp_trace_total_ns(const struct hp_trace_record *record, uint64_t *total_ns)
{
    uint64_t sum_ns = 0;
    bool any = false;
    for (unsigned mark = 1; mark < HP_TRACE_MAX_MARKS; mark++) {
        uint64_t stage_ns = 0;
        any |= hp_trace_stage_ns(record, mark, &stage_ns);
        sum_ns += stage_ns;
    }
    if (any)
        *total_ns = sum_ns;
    return any;
}
