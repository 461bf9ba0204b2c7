/* usage: backlog REQUESTS
 * Writes backlog.trace, in which the first request is slow and all others wait behind it.
 */
#include <hotpath/trace.h>

#include <stdlib.h>

static struct hp_error err;

static int write_trace(struct hp_arena *arena, uint64_t count)
{
    static const char *const marks[] = {"due", "wait", "serve", NULL};
    static struct hp_trace trace;
    static struct hp_clock clock;
    if (hp_clock_init(&clock, &(struct hp_clock_opts){.use_system = true}, &err) ||
        hp_trace_init(&trace, arena, &clock, marks, NULL, &err) ||
        hp_trace_save(&trace, "backlog.trace", &err))
        return 1;
    uint64_t start_ns = hp_clock_ticks(&clock), free_ns = start_ns + 1;
    for (uint64_t id = 0; id < count; id++) {
        struct hp_request request;
        hp_request_begin(&request, id);
        hp_request_mark_ns(&request, 0, start_ns + 1000 * id);
        hp_request_mark(&request, 1, free_ns);
        hp_request_mark(&request, 2, free_ns += id ? 900 : 2000 * count);
        hp_trace_end(&trace, &request, HP_OUTCOME_COMPLETED);
        if (id % 1024 == 0)
            hp_trace_drain(&trace);
    }
    return hp_trace_close(&trace, &err);
}

int main(int argc, char **argv)
{
    struct hp_arena arena;
    int rc = argc != 2 ||
             hp_arena_create(&arena, hp_trace_footprint(NULL),
                             &(struct hp_arena_opts){.allow = HP_ALLOW_UNLOCKED}, &err) ||
             write_trace(&arena, strtoull(argv[1], NULL, 10));
    if (rc)
        fprintf(stderr, "backlog: %s\n", err.what);
    return rc != 0;
}
