#include "test.h"

#include <hotpath/affinity.h>

#include <ftw.h>
#include <sched.h>
#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define MAX_TESTS 128
#define MAX_UNDOS 16384

struct hp_error err;

static struct CMUnitTest tests[MAX_TESTS];
static int test_lines[MAX_TESTS];
static size_t test_count;

static struct {
    void (*undo)(void *);
    void *argument;
} undos[MAX_UNDOS];
static size_t undo_count;

static uint64_t random_state;
static char *folder;

static int start_test(void **state)
{
    (void)state;
    const char *seed = getenv("HOTPATH_SEED");
    random_state = seed ? strtoull(seed, NULL, 0) : 1;
    return 0;
}

static int end_test(void **state)
{
    (void)state;
    while (undo_count) {
        undo_count--;
        undos[undo_count].undo(undos[undo_count].argument);
    }
    folder = NULL;
    return 0;
}

void test_add(const char *name, CMUnitTestFunction run, int line)
{
    if (test_count == MAX_TESTS)
        abort();
    size_t at = test_count++;
    for (; at && test_lines[at - 1] > line; at--) {
        tests[at] = tests[at - 1];
        test_lines[at] = test_lines[at - 1];
    }
    tests[at] = (struct CMUnitTest){name, run, start_test, end_test, NULL};
    test_lines[at] = line;
}

int main(int argc, char **argv)
{
    setvbuf(stdout, NULL, _IOLBF, 0);
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    return _cmocka_run_group_tests(program_invocation_short_name, tests, test_count, NULL, NULL) !=
           0;
}

void check_ok(int rc, const char *file, int line)
{
    if (!rc)
        return;
    print_error("failed with %d: %s; %s\n", rc, err.what, err.fix);
    _fail(file, line);
}

void check_contains(const char *text, const char *words, const char *file, int line)
{
    if (strstr(text, words))
        return;
    print_error("\"%s\" is not in \"%s\"\n", words, text);
    _fail(file, line);
}

void check_error(int rc, int code, enum hp_cause cause, const char *words, const char *file,
                 int line)
{
    if (rc != code || err.code != code || err.cause != cause) {
        print_error("wanted %d with cause %d, got %d (%d in err) with cause %d: %s\n", code, cause,
                    rc, err.code, err.cause, err.what);
        _fail(file, line);
    }
    check_contains(text_of("%s; %s", err.what, err.fix), words, file, line);
}

void skip_because(const char *reason)
{
    print_message("skipping: %s\n", reason);
    if (getenv("HOTPATH_NO_SKIP"))
        fail();
    skip();
}

void at_test_end(void (*undo)(void *), void *argument)
{
    assert_true(undo_count < MAX_UNDOS);
    undos[undo_count].undo = undo;
    undos[undo_count++].argument = argument;
}

const char *text_of(const char *format, ...)
{
    char *text = NULL;
    va_list args;
    va_start(args, format);
    int length = vasprintf(&text, format, args);
    va_end(args);
    assert_true(length >= 0);
    at_test_end(free, text);
    return text;
}

static void destroy_arena(void *arena)
{
    hp_arena_destroy(arena);
    free(arena);
}

struct hp_arena *test_arena(size_t size_bytes)
{
    struct hp_arena *arena = calloc(1, sizeof *arena);
    assert_non_null(arena);
    at_test_end(destroy_arena, arena);
    assert_ok(hp_arena_create(arena, size_bytes,
                              &(struct hp_arena_opts){.allow = HP_ALLOW_UNLOCKED}, &err));
    memset(arena->base, 0xA5, arena->size_bytes);
    return arena;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

static void remove_tree(void *path)
{
    nftw(path, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

/* On tmpfs, so that it can hold rings too. */
const char *test_folder(void)
{
    if (!folder) {
        folder = (char *)text_of("/dev/shm/hotpath-test-XXXXXX");
        assert_non_null(mkdtemp(folder));
        at_test_end(remove_tree, folder);
    }
    return folder;
}

const char *write_file(const char *path, const void *bytes, size_t size_bytes)
{
    char *whole = (char *)text_of("%s/%s", test_folder(), path);
    for (char *slash = whole + strlen(test_folder()); (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(whole, 0755);
        *slash = '/';
    }
    FILE *file = fopen(whole, "we");
    assert_non_null(file);
    assert_int_equal(fwrite(bytes, 1, size_bytes, file), size_bytes);
    assert_int_equal(fclose(file), 0);
    return whole;
}

const char *write_text(const char *path, const char *text)
{
    return write_file(path, text, strlen(text));
}

int run_in_child(void (*body)(void))
{
    fflush(NULL);
    pid_t child = fork();
    assert_true(child >= 0);
    if (!child) {
        /* cmocka's handlers would go on with the other tests in this process too. */
        setenv("CMOCKA_TEST_ABORT", "1", 1);
        signal(SIGSEGV, SIG_DFL);
        signal(SIGBUS, SIG_DFL);
        signal(SIGSYS, SIG_DFL);
        body();
        _exit(0);
    }
    int status = 0;
    assert_int_equal(waitpid(child, &status, 0), child);
    return status;
}

uint64_t random_u64(void)
{
    random_state = random_state * UINT64_C(6364136223846793005) + 1442695040888963407;
    uint64_t mixed = (random_state ^ random_state >> 32) * UINT64_C(0xD6E8FEB86659FD93);
    return mixed ^ mixed >> 32;
}

uint64_t random_under(uint64_t limit)
{
    return random_u64() % limit;
}

unsigned long count_from(const char *variable, unsigned long usual)
{
    const char *text = getenv(variable);
    return text ? strtoul(text, NULL, 10) : usual;
}

int allowed_cpu(int from_end)
{
    cpu_set_t mask;
    assert_int_equal(sched_getaffinity(0, sizeof mask, &mask), 0);
    for (size_t cpu = CPU_SETSIZE; cpu--;)
        if (CPU_ISSET(cpu, &mask) && !from_end--)
            return (int)cpu;
    return -1;
}

bool faults_are_countable(void)
{
#ifdef TEST_INSTRUMENTED
    return false;
#else
    return true;
#endif
}

uint64_t page_faults(void)
{
    struct hp_thread_usage usage;
    assert_ok(hp_thread_read_usage(&usage, &err));
    return usage.page_faults;
}
