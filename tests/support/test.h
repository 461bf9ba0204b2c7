/* What every cmocka suite needs. */
#ifndef TEST_H
#define TEST_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <hotpath/arena.h>

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* cmocka leaves a failed test by longjmp, which a static analyser cannot know. */
#ifdef __clang_analyzer__
#undef assert_true
#undef assert_non_null
#undef assert_int_equal
#define assert_true(condition) ((condition) ? (void)0 : abort())
#define assert_non_null(pointer) assert_true((pointer) != NULL)
#define assert_int_equal(a, b) assert_true((uint64_t)(a) == (uint64_t)(b))
#endif

/* Defines a test. All of a file's tests run in the order written; an argument picks by pattern. */
#define TEST(name)                                                                                 \
    static void name(void);                                                                        \
    static void run_##name(void **state)                                                           \
    {                                                                                              \
        (void)state;                                                                               \
        name();                                                                                    \
    }                                                                                              \
    __attribute__((constructor)) static void add_##name(void)                                      \
    {                                                                                              \
        test_add(#name, run_##name, __LINE__);                                                     \
    }                                                                                              \
    static void name(void)

void test_add(const char *name, CMUnitTestFunction run, int line);

/* Filled by the calls under test, and shown by the checks below. */
extern struct hp_error err;

#define assert_ok(call) check_ok(call, __FILE__, __LINE__)
#define assert_error(call, code, cause, words)                                                     \
    check_error((memset(&err, 0, sizeof err), (call)), code, cause, words, __FILE__, __LINE__)
#define assert_invalid(call, words) assert_error(call, -EINVAL, HP_CAUSE_ARGUMENT, words)
#define assert_contains(text, words) check_contains(text, words, __FILE__, __LINE__)
void check_ok(int rc, const char *file, int line);
void check_error(int rc, int code, enum hp_cause cause, const char *words, const char *file,
                 int line);
void check_contains(const char *text, const char *words, const char *file, int line);

/* Skips and says why; fails instead if HOTPATH_NO_SKIP is set. */
void skip_because(const char *reason);

/* Each of these lasts until the test ends. The arena is dirty, to show what relies on zeroes. */
struct hp_arena *test_arena(size_t size_bytes);
const char *test_folder(void);
HP_PRINTF(1, 2) const char *text_of(const char *format, ...);
void at_test_end(void (*undo)(void *), void *argument);

/* Makes the folders on the way too. path is relative to test_folder(); returns the whole path. */
const char *write_file(const char *path, const void *bytes, size_t size_bytes);
const char *write_text(const char *path, const char *text);

/* Runs body in a child process, and returns its wait status. A failed check there aborts. */
int run_in_child(void (*body)(void));

/* Restarts from the same seed in each test. HOTPATH_SEED chooses another. */
uint64_t random_u64(void);
uint64_t random_under(uint64_t limit);

/* How long a random run is: the number in that environment variable, or else usual. */
unsigned long count_from(const char *variable, unsigned long usual);

/* The highest CPU that the tests may use, or the one before it. -1 if there is none. */
int allowed_cpu(int from_end);

/* The sanitizers' shadow memory takes faults of its own, and so does an emulator. */
bool faults_are_countable(void);
uint64_t page_faults(void);

#endif
