/* Finds an allocation that hides in a rare branch, and names the function that makes it.
 * Link hotpath::guard. Exits 0 only if the guard found it.
 */
#include <hotpath/guard.h>
#include <hotpath/version.h>

#include <stdlib.h>
#include <string.h>

#define TICKS 1000000

static const char usage[] = "usage: hidden_allocation\nFinds an allocation with the guard.\n";
static uint64_t volume;
static char *last_warning;

/* Looks harmless, and runs once in 400,000 ticks. */
static void remember_odd_lot(unsigned shares)
{
    char text[32];
    snprintf(text, sizeof text, "an odd lot of %u", shares);
    free(last_warning);
    last_warning = strdup(text);
}

static void on_tick(unsigned shares)
{
    volume += shares;
    if (shares % 100)
        remember_odd_lot(shares);
}

static int fail(const struct hp_error *err)
{
    fprintf(stderr, "hidden_allocation: %s\n", err->what);
    return 1;
}

int main(int argc, char **argv)
{
    if (argc > 1) {
        bool version = !strcmp(argv[1], "--version"), asked = version || !strcmp(argv[1], "--help");
        fputs(version ? "hidden_allocation " HP_VERSION "\n" : usage, asked ? stdout : stderr);
        return asked ? 0 : 2;
    }
    /* Only the heap matters here, so go on where system calls cannot be watched. */
    const struct hp_guard_opts opts = {.allow_unwatched = HP_GUARD_SYSCALL};
    struct hp_guard *guard;
    struct hp_error err;
    if (hp_guard_create(&guard, &opts, &err))
        return fail(&err);

    hp_guard_enter(guard);
    for (unsigned tick = 1; tick <= TICKS; tick++)
        on_tick(tick % 400000 ? 100 : 37);
    hp_guard_leave(guard);

    struct hp_guard_site sites[8];
    int count = hp_guard_read_sites(guard, sites, 8, &err);
    if (count < 0 || hp_guard_print(guard, stdout, &err))
        return fail(&err);
    hp_guard_destroy(guard);

    for (int i = 0; i < count; i++) {
        if (sites[i].kind == HP_GUARD_ALLOCATION) {
            printf("\nIn %llu shares traded, %s allocated for \"%s\".\n",
                   (unsigned long long)volume, sites[i].function, last_warning);
            return 0;
        }
    }
    fprintf(stderr, "hidden_allocation: the guard missed the allocation\n");
    return 1;
}
