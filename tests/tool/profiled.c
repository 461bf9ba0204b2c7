/* usage: planted MODE SECONDS [THREAD_NAME]
 * Something to profile, whose time goes to known places. It stops by itself.
 */
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/select.h>
#include <time.h>
#include <unistd.h>

#define PLANTED __attribute__((noinline, used)) static

/* Counted after each call, so that none becomes a jump. */
static _Thread_local volatile uint64_t calls;

/* The volatile needs a stack, without which gcc gives a leaf no frame. */
__attribute__((always_inline)) static inline void burn(int rounds)
{
    for (volatile int left = rounds; left;)
        left = left - 1;
}

PLANTED void planted_hot(void)
{
    burn(400000);
}

PLANTED void planted_mild(void)
{
    burn(40000);
}

PLANTED void planted_added(void)
{
    burn(400001);
}

PLANTED uint64_t frameless_leaf(uint64_t value)
{
    for (int i = 0; i < 400000; i++)
        value = value * value + 3;
    return value;
}

PLANTED void calls_leaf(void)
{
    calls = frameless_leaf(calls);
}

PLANTED void calls_libc(void)
{
    static char block[1 << 20];
    memset(block, (int)calls & 1, sizeof block);
    calls += memchr(block, 2, sizeof block) != NULL;
}

/* Debian's libc keeps no frame pointers, which hides its caller. These two take that loss. */
PLANTED void enter_sleep(long length_ns)
{
    nanosleep(&(struct timespec){.tv_nsec = length_ns}, NULL);
    calls++;
}

PLANTED void enter_select(long length_us)
{
    select(0, NULL, NULL, NULL, &(struct timeval){.tv_usec = length_us});
    calls++;
}

PLANTED void planted_sleep(void)
{
    enter_sleep(40000000);
    calls++;
}

PLANTED void planted_nap(void)
{
    enter_select(2000);
    calls++;
}

PLANTED void planted_long_sleep(void)
{
    enter_select(30000000);
    calls++;
}

PLANTED void run_round(const char *mode)
{
    if (!strcmp(mode, "sleep")) {
        planted_sleep();
        planted_nap();
    } else if (!strcmp(mode, "leaf")) {
        calls_leaf();
        calls_libc();
    } else if (!strcmp(mode, "stuck")) {
        planted_long_sleep();
    } else if (!strcmp(mode, "stall")) {
        if (!access("stall", F_OK))
            planted_long_sleep();
    } else {
        planted_hot();
        (strcmp(mode, "added") ? planted_mild : planted_added)();
    }
    calls++;
}

static void *run_sleeper(void *unused)
{
    prctl(PR_SET_NAME, "sleeper");
    for (;;)
        run_round("sleep");
    return unused;
}

int main(int argc, char **argv)
{
    if (argc < 3)
        return 2;
    alarm((unsigned)strtoul(argv[2], NULL, 10));
    if (argc > 3)
        prctl(PR_SET_NAME, argv[3]);
    int sleepers = !strcmp(argv[1], "twins") ? 2 : !strcmp(argv[1], "threads");
    for (pthread_t sleeper; sleepers; sleepers--) {
        if (pthread_create(&sleeper, NULL, run_sleeper, NULL))
            return 1;
    }
    for (;;)
        run_round(argv[1]);
}
