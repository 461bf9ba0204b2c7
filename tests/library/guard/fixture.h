/* What the guard's suites share. No check may run inside a guard, since cmocka allocates. */
#ifndef GUARD_FIXTURE_H
#define GUARD_FIXTURE_H

#include <hotpath/guard.h>

HP_BEGIN_DECLS
#include "test.h"
HP_END_DECLS

static struct hp_guard *guard;

/* Keeps a call from being removed, or made as a jump that leaves no frame. */
#define KEEP(value) __asm__ __volatile__("" : : "r"(value) : "memory")

static inline void destroy_guard(void *unused)
{
    (void)unused;
    hp_guard_destroy(guard);
    guard = NULL;
}

static inline void create_guard(unsigned trap)
{
#ifndef __x86_64__
    skip_because("system calls are watched on x86-64 only");
#endif
    struct hp_guard_opts opts = {trap, 0};
    destroy_guard(NULL);
    assert_ok(hp_guard_create(&guard, &opts, &err));
    at_test_end(destroy_guard, NULL);
}

#define assert_count(kinds, wanted) assert_int_equal(hp_guard_count(guard, kinds), wanted)

static inline const char *report(void)
{
    char *text = NULL;
    size_t size = 0;
    FILE *file = open_memstream(&text, &size);
    assert_ok(hp_guard_print(guard, file, &err));
    fclose(file);
    at_test_end(free, text);
    return text;
}

#endif
