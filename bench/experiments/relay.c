/* Two threads joined by a ring, with a recorder each, and one plant: "threads" makes a request
 * sleep on the first thread, and "ring" makes the second sleep between two requests. It writes its
 * trace, its events and the times of its strikes to the current folder.
 */
#include <hotpath/pacer.h>
#include <hotpath/recorder.h>
#include <hotpath/trace.h>

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <unistd.h>

#define RATE 2000
#define REQUESTS_PER_STRIKE 50
#define SLEEP_US 3000
#define RING_SLOTS 4096

enum mark {
    DUE,
    TAKE,
    PARSE,
    RING,
    SERVE
};
static const char *const marks[] = {"due", "take", "parse", "ring", "serve", NULL};

static struct hp_clock timer;
static struct hp_arena arena;
static struct hp_ring ring;
static struct hp_trace trace;
static struct hp_recorder recorders[2];
static struct hp_error err;
static sem_t opened;
static FILE *strikes;
static uint64_t request_count;
static bool strikes_first;
static _Atomic bool done;

static void must(int rc)
{
    if (rc) {
        fprintf(stderr, "relay: %s\n", *err.what ? err.what : strerror(errno));
        exit(EXIT_FAILURE);
    }
}

static void open_recorder(struct hp_recorder *recorder, const char *path)
{
    unlink(path);
    must(hp_recorder_open(recorder, &arena, &timer, path,
                          &(struct hp_recorder_opts){.allow_less = true}, &err));
    sem_post(&opened);
}

static void strike(void)
{
    unsigned long long start_ns = hp_clock_now_ns(&timer);
    usleep(SLEEP_US);
    fprintf(strikes, "%llu %llu\n", start_ns, (unsigned long long)hp_clock_now_ns(&timer));
}

static void *produce(void *recorder)
{
    struct hp_pacer pacer;
    open_recorder(recorder, "first.events");
    must(hp_pacer_init(&pacer, RATE, hp_clock_now_ns(&timer) + 10000000, NULL, &err));
    while (pacer.taken < request_count) {
        uint64_t due_ns;
        bool is_due = hp_pacer_take(&pacer, hp_clock_now_ns(&timer), &due_ns);
        if (is_due) {
            struct hp_request request;
            hp_request_begin(&request, pacer.taken);
            hp_request_mark_ns(&request, DUE, due_ns);
            hp_request_mark(&request, TAKE, hp_clock_ticks(&timer));
            if (strikes_first && request.id % REQUESTS_PER_STRIKE == REQUESTS_PER_STRIKE / 2)
                strike();
            hp_request_mark(&request, PARSE, hp_clock_ticks(&timer));
            while (!hp_ring_push(&ring.producer, &request, sizeof request))
                hp_cpu_relax();
        }
        hp_recorder_turn(recorder, hp_clock_now_ns(&timer), !is_due);
    }
    return NULL;
}

static void *consume(void *recorder)
{
    open_recorder(recorder, "second.events");
    for (struct hp_request request = {0}; request.id < request_count;) {
        bool found = hp_ring_pop(&ring.consumer, &request, sizeof request);
        if (found) {
            hp_request_mark(&request, RING, hp_clock_ticks(&timer));
            hp_request_mark(&request, SERVE, hp_clock_ticks(&timer));
            hp_trace_end(&trace, &request, HP_OUTCOME_COMPLETED);
            if (!strikes_first && request.id % REQUESTS_PER_STRIKE == REQUESTS_PER_STRIKE / 2)
                strike();
        }
        hp_recorder_turn(recorder, hp_clock_now_ns(&timer), !found);
    }
    done = true;
    return NULL;
}

int main(int argc, char **argv)
{
    if (argc != 3 || (strcmp(argv[1], "threads") != 0 && strcmp(argv[1], "ring") != 0)) {
        fputs("usage: hotpath-planted-relay threads|ring SECONDS\n", stderr);
        return 2;
    }
    strikes_first = !strcmp(argv[1], "threads");
    request_count = (uint64_t)(strtod(argv[2], NULL) * RATE);
    size_t size_bytes = hp_trace_footprint(NULL) + 2 * hp_recorder_footprint(NULL) +
                        hp_ring_footprint(sizeof(struct hp_request), RING_SLOTS);
    unlink("wire_to_wire.trace");
    must(!(strikes = fopen("plants", "we")) || sem_init(&opened, 0, 0) ||
         hp_clock_init(&timer, &(struct hp_clock_opts){.allow_system = true}, &err) ||
         hp_arena_create(&arena, size_bytes, NULL, &err) ||
         hp_ring_init(&ring, &arena, sizeof(struct hp_request), RING_SLOTS, &err) ||
         hp_trace_init(&trace, &arena, &timer, marks, NULL, &err) ||
         hp_trace_save(&trace, "wire_to_wire.trace", &err));

    pthread_t threads[2];
    for (int i = 2; i--;)
        must((errno = pthread_create(&threads[i], NULL, i ? consume : produce, &recorders[i])) ||
             sem_wait(&opened));
    for (; !done; usleep(10000)) {
        hp_trace_drain(&trace);
        hp_recorder_drain(&recorders[0]);
        hp_recorder_drain(&recorders[1]);
    }
    for (int i = 0; i < 2; i++)
        must(pthread_join(threads[i], NULL) || hp_recorder_close(&recorders[i], &err));
    must(hp_trace_close(&trace, &err) || fclose(strikes));
    return 0;
}
