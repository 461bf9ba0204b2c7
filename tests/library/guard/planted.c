/* A user's program, which links.sh builds in many ways. It prints what the guard saw. */
#include <hotpath/guard.h>

#include <stdlib.h>
#include <unistd.h>

int run_planted(void);

__attribute__((noinline)) static void plant(void)
{
    void *volatile block = calloc(1, 10);
    free(block);
    volatile pid_t parent = getppid();
    (void)parent;
}

int run_planted(void)
{
    const struct hp_guard_opts opts = {.allow_unwatched = HP_GUARD_ALLOCATION | HP_GUARD_FREE};
    struct hp_guard *guard;
    struct hp_error err;
    int rc = hp_guard_create(&guard, &opts, &err);
    if (!rc) {
        hp_guard_enter(guard);
        plant();
        hp_guard_leave(guard);
        rc = hp_guard_print(guard, stdout, &err);
    }
    if (rc)
        fprintf(stderr, "%s\n", err.what);
    hp_guard_destroy(guard);
    return rc != 0;
}
