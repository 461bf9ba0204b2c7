/* A ring between two processes, which share nothing but its name. Either may open it first.
 * Exits 0 only if every tick arrived, in order.
 */
#include <hotpath/ring.h>
#include <hotpath/version.h>

#include <errno.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#define TICKS 100000
#define CAPACITY 4096
#define PATIENCE_NS UINT64_C(10000000000)

/* No pointers: they mean nothing in the other process. */
struct tick {
    uint64_t sequence, price;
};

static const char usage[] = "usage: two_processes\nSends ticks to another process by a ring.\n";
static struct hp_clock timer;
static struct hp_error err;

static int produce(struct hp_ring_producer *producer)
{
    uint64_t deadline_ns = hp_clock_now_ns(&timer) + PATIENCE_NS;
    for (uint64_t i = 0; i < TICKS; i++) {
        struct tick *tick = hp_ring_reserve_until(producer, &timer, deadline_ns);
        if (!tick)
            return hp_error_set(&err, -ETIMEDOUT, HP_CAUSE_BUSY, NULL, "the consumer has stopped");
        *tick = (struct tick){i, 100 + i % 7};
        hp_ring_commit(producer);
    }
    return 0;
}

static int consume(struct hp_ring_consumer *consumer)
{
    uint64_t deadline_ns = hp_clock_now_ns(&timer) + PATIENCE_NS;
    for (uint64_t i = 0; i < TICKS; i++) {
        const struct tick *tick = hp_ring_peek_until(consumer, &timer, deadline_ns);
        if (!tick)
            return hp_error_set(&err, -ETIMEDOUT, HP_CAUSE_BUSY, NULL, "the producer has stopped");
        if (tick->sequence != i || tick->price != 100 + i % 7)
            return hp_error_set(&err, -EPROTO, HP_CAUSE_FORMAT, NULL, "a tick is wrong");
        hp_ring_release(consumer); /* after a crash before this, the next consumer gets it again */
    }
    return 0;
}

static int take_end(const char *name, enum hp_end end)
{
    struct hp_ring ring;
    if (!hp_clock_init(&timer, &(struct hp_clock_opts){.allow_system = true}, &err) &&
        !hp_ring_open(&ring, name, end, sizeof(struct tick), CAPACITY, NULL, &err)) {
        int rc = end == HP_END_PRODUCER ? produce(&ring.producer) : consume(&ring.consumer);
        hp_ring_close(&ring);
        if (!rc)
            return 0;
    }
    fprintf(stderr, "two_processes: %s%s%s\n", err.what, *err.fix ? "; " : "", err.fix);
    return 1;
}

int main(int argc, char **argv)
{
    if (argc > 1) {
        bool version = !strcmp(argv[1], "--version"), asked = version || !strcmp(argv[1], "--help");
        fputs(version ? "two_processes " HP_VERSION "\n" : usage, asked ? stdout : stderr);
        return asked ? 0 : 2;
    }
    char name[32];
    snprintf(name, sizeof name, "two_processes.%d", (int)getpid());
    pid_t child = fork();
    if (child < 0) {
        perror("two_processes: cannot fork");
        return 1;
    }
    if (!child)
        return take_end(name, HP_END_PRODUCER);

    int failed = take_end(name, HP_END_CONSUMER), status = 1;
    waitpid(child, &status, 0);
    /* The file in /dev/shm outlives both ends. */
    if (hp_ring_unlink(name, NULL) || failed || status)
        return 1;
    printf("%d ticks arrived in order\n", TICKS);
    return 0;
}
