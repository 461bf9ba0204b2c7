#include "test.h"

#include <hotpath/log.h>

#include <inttypes.h>
#include <math.h>
#include <pthread.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>
#include <wchar.h>

static struct hp_clock the_clock;
static struct hp_log the_log;
static struct hp_log_entry entry;

static void start(size_t capacity_bytes)
{
    struct hp_log_opts opts = {capacity_bytes};
    assert_ok(hp_clock_init(
        &the_clock, &(struct hp_clock_opts){.calibration_ns = 1000000, .allow_system = true},
        &err));
    assert_ok(hp_log_init(&the_log, test_arena(hp_log_footprint(&opts)), &the_clock, &opts, &err));
}

static const char *next_text(void)
{
    assert_true(hp_log_read(&the_log, &entry));
    return entry.text;
}

/* Twice, since a site's first call takes another path. */
#define AS_PRINTF(...)                                                                             \
    for (int call = 0; call < 2; call++) {                                                         \
        HP_LOG(&the_log, __VA_ARGS__);                                                             \
        assert_string_equal(next_text(), text_of(__VA_ARGS__));                                    \
    }

TEST(the_text_is_what_printf_gives)
{
    start(0);
    AS_PRINTF("plain, 100%% so");
    AS_PRINTF("%d %i %u %x %#o %c", INT32_MIN, -1, UINT32_MAX, 0xBEEFu, 8u, 'x');
    AS_PRINTF("%hhd %hu %ld %llx %zu %td %jd", (signed char)-5, (unsigned short)65535, -1L, ~0ULL,
              SIZE_MAX, (ptrdiff_t)-9, INTMAX_MIN);
    AS_PRINTF("%f %10.2e %g %a %f %lf", 1.5, -1e300, 1e-7, 0.1, (double)INFINITY, 2.5);
    AS_PRINTF("%d %Lf %d %.20Lg", 1, 2.5L, 3, 1.0L / 3);
    AS_PRINTF("[%-8s] [%8s] [%.2s] [%.0s] [%s]", "left", "right", "cut", "none", "");
    AS_PRINTF("[%*d] [%*d] [%.*f] [%*.*s] [%.*s]", 5, 1, -5, 2, 1, 0.25, 6, 2, "abc", -1, "whole");
    AS_PRINTF("%+05d % d %p %p", 42, 7, (void *)&entry, (void *)NULL);
    AS_PRINTF("%d%f%d%f%d%f%d%f%d%f%d%f%d%f%d%f", 1, .1, 2, .2, 3, .3, 4, .4, 5, .5, 6, .6, 7, .7,
              8, .8);
    assert_false(hp_log_read(&the_log, &entry));
}

TEST(an_entry_has_its_stamp_and_place_and_its_own_copy_of_a_string)
{
    char text[] = "before";
    start(0);
    uint64_t before = hp_clock_ticks_ordered(&the_clock);
    HP_LOG(&the_log, "%s", text);
    text[0] = 'X';
    assert_string_equal(next_text(), "before");
    assert_int_equal(entry.line, __LINE__ - 3);
    assert_string_equal(entry.file, __FILE__);
    assert_in_range(entry.ticks, before, hp_clock_ticks_ordered(&the_clock));
}

TEST(a_precision_keeps_it_from_reading_past_a_symbol)
{
    size_t page_bytes = (size_t)getpagesize();
    char *pages =
        mmap(NULL, 2 * page_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_int_equal(mprotect(pages + page_bytes, page_bytes, PROT_NONE), 0);
    char *symbol = memset(pages + page_bytes - 8, 'Z', 8);
    start(0);
    HP_LOG(&the_log, "%.8s %.*s", symbol, 3, symbol + 5);
    assert_string_equal(next_text(), "ZZZZZZZZ ZZZ");
    munmap(pages, 2 * page_bytes);
}

TEST(what_is_cut_or_unsupported_says_so)
{
    static char long_text[3000];
    const char *volatile nothing = NULL;
    memset(long_text, 'x', sizeof long_text - 1);
    start(0);
    HP_LOG(&the_log, "%s|%d", long_text, 7);
    assert_string_equal(next_text() + HP_LOG_MAX_STRING_BYTES - 4, "x...|7");
    HP_LOG(&the_log, "%5000d and more", 1);
    assert_string_equal(next_text() + HP_LOG_MAX_TEXT_BYTES - 5, " ...");
    HP_LOG(&the_log, "%s", nothing);
    assert_string_equal(next_text(), "(null)");

    HP_LOG(&the_log, "%ls", L"wide");
    assert_contains(next_text(), "does not support] %ls");
    HP_LOG(&the_log, "%d%d%d%d%d%d%d%d%d%d%d%d%d%d%d%d%d", 1, 2, 3, 4, 5, 6, 7, 8, 9, 1, 2, 3, 4, 5,
           6, 7, 8);
    assert_contains(next_text(), "does not support] %d%d");
}

TEST(draining_writes_timed_lines_and_tells_of_drops_once)
{
    char *text = NULL;
    size_t size = 0;
    struct tm parts = {0};
    FILE *out = open_memstream(&text, &size);
    start(1);
    size_t fits = the_log.ring.capacity_bytes / 64;
    time_t before = time(NULL);
    for (size_t i = 0; i < fits + 7; i++)
        HP_LOG(&the_log, "entry %zu\n", i);
    assert_ok(hp_log_drain(&the_log, out, &err));
    size_t first_size = size;
    assert_ok(hp_log_drain(&the_log, out, &err));
    fclose(out);
    at_test_end(free, text);

    assert_int_equal(size, first_size);
    assert_non_null(strptime(text, "%Y-%m-%dT%H:%M:%S.", &parts));
    assert_in_range(timegm(&parts), before - 1, time(NULL) + 1);
    assert_memory_equal(text + 29, "Z entry 0\n2", 11);
    assert_contains(text, "Z 7 log entries were dropped");

    out = fopen("/dev/full", "we");
    HP_LOG(&the_log, "lost");
    assert_error(hp_log_drain(&the_log, out, &err), -ENOSPC, HP_CAUSE_NO_SPACE,
                 "cannot write the log");
    fclose(out);
}

#define SUBMITTED 200000

static void *submit(void *unused)
{
    for (uint64_t i = 0; i < SUBMITTED; i++)
        HP_LOG(&the_log, "%" PRIu64 " %.*s", i, (int)(i % 9), "abcdefghi");
    return unused;
}

TEST(with_a_slow_reader_written_plus_dropped_equals_submitted)
{
    pthread_t writer;
    uint64_t read = 0;
    int64_t last = -1;
    start(1);
    assert_int_equal(pthread_create(&writer, NULL, submit, NULL), 0);
    while (!hp_log_dropped(&the_log))
        usleep(100);
    while (read + hp_log_dropped(&the_log) < SUBMITTED) {
        if (!hp_log_read(&the_log, &entry))
            continue;
        char *rest;
        int64_t number = strtoll(entry.text, &rest, 10);
        assert_true(number > last && strlen(rest) == 1 + (size_t)number % 9);
        last = number;
        read++;
    }
    pthread_join(writer, NULL);
    assert_false(hp_log_read(&the_log, &entry));
    assert_int_equal(read + hp_log_dropped(&the_log), SUBMITTED);
}
