/* A request loop that `hotpath explain DIR` can take apart. Every 200th request sleeps, and explain
 * calls it "blocked". Link hotpath::diag. Exits 0 only if every request was traced.
 */
#include <hotpath/pacer.h>
#include <hotpath/recorder.h>
#include <hotpath/trace.h>
#include <hotpath/version.h>

#include <pthread.h>
#include <sys/stat.h>
#include <unistd.h>

#define REQUESTS 1000

static const char usage[] = "usage: explain_a_loop DIR\nRecords a loop for hotpath explain.\n";
static const char *const marks[] = {"due", "wait", "serve", NULL}; /* numbered 0, 1 and 2 */
static struct hp_clock timer;
static struct hp_trace trace;
static struct hp_recorder recorder;
static _Atomic bool done;

static void serve(struct hp_pacer *pacer)
{
    while (pacer->taken < REQUESTS) {
        uint64_t due_ns;
        bool is_due = hp_pacer_take(pacer, hp_clock_now_ns(&timer), &due_ns);
        if (is_due) {
            struct hp_request request;
            hp_request_begin(&request, pacer->taken);
            hp_request_mark_ns(&request, 0, due_ns); /* so a stall shows in all that it delays */
            hp_request_mark(&request, 1, hp_clock_ticks(&timer));
            if (request.id % 200 == 100) /* your work goes here */
                usleep(5000);
            hp_request_mark(&request, 2, hp_clock_ticks(&timer));
            hp_trace_end(&trace, &request, HP_OUTCOME_COMPLETED);
        }
        hp_recorder_turn(&recorder, hp_clock_now_ns(&timer), !is_due);
    }
}

/* The files are written here, off the hot thread. */
static void *housekeeping(void *traced)
{
    for (bool last = false; !last; usleep(10000)) {
        last = done;
        hp_recorder_drain(&recorder);
        for (struct hp_trace_record record; hp_trace_read(&trace, &record);)
            ++*(int *)traced;
    }
    return NULL;
}

static int run(int *traced, struct hp_error *err)
{
    static struct hp_arena arena;
    const struct hp_recorder_opts opts = {.allow_less = true}; /* explain says what it lacked */
    size_t bytes = hp_trace_footprint(NULL) + hp_recorder_footprint(&opts);
    struct hp_pacer pacer;
    unlink("loop.trace"); /* or this run would be added to the last */
    unlink("loop.events");
    if (hp_clock_init(&timer, &(struct hp_clock_opts){.allow_system = true}, err) ||
        hp_arena_create(&arena, bytes, NULL, err) ||
        hp_trace_init(&trace, &arena, &timer, marks, NULL, err) ||
        hp_trace_save(&trace, "loop.trace", err) ||
        hp_recorder_open(&recorder, &arena, &timer, "loop.events", &opts, err) ||
        hp_pacer_init(&pacer, 2000, hp_clock_now_ns(&timer) + 1000000, NULL, err))
        return 1;
    pthread_t keeper;
    int rc = pthread_create(&keeper, NULL, housekeeping, traced);
    if (rc)
        return hp_error_set(err, -rc, HP_CAUSE_SYSTEM, NULL, "no thread: %s", strerror(rc));
    serve(&pacer);
    done = true;
    pthread_join(keeper, NULL);
    return hp_recorder_close(&recorder, err) || hp_trace_close(&trace, err);
}

int main(int argc, char **argv)
{
    if (argc != 2 || *argv[1] == '-') {
        bool version = argc > 1 && !strcmp(argv[1], "--version");
        bool asked = version || (argc > 1 && !strcmp(argv[1], "--help"));
        fputs(version ? "explain_a_loop " HP_VERSION "\n" : usage, asked ? stdout : stderr);
        return asked ? 0 : 2;
    }
    struct hp_error err = {.what = "cannot make or enter that folder"};
    int traced = 0;
    mkdir(argv[1], 0777);
    if (chdir(argv[1]) || run(&traced, &err)) {
        fprintf(stderr, "explain_a_loop: %s%s%s\n", err.what, *err.fix ? "; " : "", err.fix);
        return 1;
    }
    printf("%d requests traced; now run: hotpath explain %s\n", traced, argv[1]);
    return traced != REQUESTS;
}
