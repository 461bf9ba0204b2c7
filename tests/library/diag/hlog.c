#include "test.h"

#include <hotpath/hlog.h>

#include "base/units.h"

#include <unistd.h>
#include <zlib.h>

static char *text;
static size_t text_bytes;
static struct hp_hlog_reader reader;
static struct hp_hlog_interval interval;

static void close_reader(void *in)
{
    hp_hlog_reader_destroy(&reader);
    fclose(in);
}

static void make(struct hp_hist *hist, unsigned digits, uint64_t highest)
{
    const struct hp_hist_opts opts = {highest, digits};
    assert_ok(hp_hist_init(hist, test_arena(hp_hist_footprint(&opts)), &opts, &err));
}

static void read_text(const char *log, uint64_t max_inflated_bytes)
{
    FILE *in = fopen(write_text("log", log), "re");
    assert_non_null(in);
    hp_hlog_reader_destroy(&reader);
    hp_hlog_reader_init(&reader, in, &(struct hp_hlog_reader_opts){max_inflated_bytes});
    at_test_end(close_reader, in);
}

/* The line, without its end. */
static const char *line_of(const struct hp_hist *hist, const char *tag, uint64_t start_ns)
{
    FILE *out = open_memstream(&text, &text_bytes);
    assert_ok(hp_hlog_write(out,
                            &(struct hp_hlog_interval){
                                .tag = tag, .start_ns = start_ns, .length_ns = NS_PER_S + 5000000},
                            hist, &err));
    fclose(out);
    at_test_end(free, text);
    text[text_bytes - 1] = '\0';
    return text;
}

static uint64_t count_of(const struct hp_hist *hist)
{
    struct hp_hist_summary summary;
    hp_hist_summarize(hist, &summary);
    return summary.count;
}

TEST(what_is_written_reads_back_bucket_for_bucket)
{
    for (unsigned digits = 1; digits <= 4; digits++) {
        struct hp_hist written, read;
        make(&written, digits, INT64_MAX);
        make(&read, digits, INT64_MAX);
        for (int i = 0; i < 500; i++)
            hp_hist_record_n(&written, random_u64() >> (1 + random_under(63)),
                             random_u64() >> (12 + random_under(52)));
        hp_hist_record_n(&written, 0, UINT64_C(1) << 60);
        hp_hist_record(&written, INT64_MAX);
        read_text(line_of(&written, "a=b", 7 * NS_PER_S), 0);
        assert_int_equal(hp_hlog_reader_next(&reader, &interval, &read, &err), 1);
        assert_string_equal(interval.tag, "a=b");
        assert_true(interval.digits == digits && interval.unit == 1);
        assert_true(interval.start_ns == 7 * NS_PER_S && interval.length_ns == NS_PER_S + 5000000);
        assert_memory_equal(read.counts, written.counts, written.bucket_count * sizeof(uint64_t));
        assert_int_equal(hp_hlog_reader_next(&reader, &interval, &read, &err), 0);
    }
}

TEST(an_empty_interval_stays_empty_and_overflow_is_written_at_the_max)
{
    struct hp_hist narrow, wide;
    uint64_t value = 0;
    make(&narrow, 3, 1000);
    make(&wide, 3, 0);
    const char *empty = line_of(&narrow, NULL, 0);
    hp_hist_record(&narrow, 1500);
    hp_hist_record(&narrow, 2000);
    read_text(text_of("%s\n%s", empty, line_of(&narrow, NULL, 0)), 0);
    assert_int_equal(hp_hlog_reader_next(&reader, &interval, &wide, &err), 1);
    assert_true(!interval.tag && !count_of(&wide));
    assert_int_equal(hp_hlog_reader_next(&reader, &interval, &wide, &err), 1);
    assert_true(hp_hist_percentile(&wide, 50, &value) && value == 2000 && count_of(&wide) == 2);

    for (const char **tag = (const char *[]){"a b", "a,b", "a\n", "", NULL}; *tag; tag++)
        assert_invalid(hp_hlog_write(stdout, &(struct hp_hlog_interval){.tag = *tag}, &wide, &err),
                       "tag");
    hp_hist_record(&narrow, UINT64_MAX);
    assert_error(hp_hlog_write(stdout, &interval, &narrow, &err), -ERANGE, HP_CAUSE_ARGUMENT,
                 "2^63");
}

TEST(times_are_absolute_or_relative_as_the_head_says)
{
    static const struct {
        const char *head;
        uint64_t written_s, wanted_s;
    } cases[] = {
        {"", 5, 5},
        {"#[StartTime: 1700000000.000 (seconds since epoch), Tue]\r\n", 5, 1700000005},
        {"#[StartTime: 1700000000.000]\n", 1700000005, 1700000005},
        {"\xEF\xBB\xBF#[StartTime: 1700000000]\r#[BaseTime: 100.000]\r\"legend\"\r\r", 5, 105}};
    struct hp_hist hist;
    make(&hist, 1, 100);
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        read_text(
            text_of("%s%s\r\n", cases[i].head, line_of(&hist, NULL, cases[i].written_s * NS_PER_S)),
            0);
        assert_int_equal(hp_hlog_reader_next(&reader, &interval, &hist, &err), 1);
        assert_int_equal(interval.start_ns, cases[i].wanted_s * NS_PER_S);
    }
}

TEST(a_line_cut_or_changed_anywhere_is_named_and_costs_no_other_line)
{
    struct hp_hist hist, read;
    make(&hist, 2, 0);
    make(&read, 2, 0);
    for (uint64_t value = 1; value < 100000; value *= 3)
        hp_hist_record(&hist, value);
    const char *good = line_of(&hist, NULL, 0);
    size_t data = (size_t)(strrchr(good, ',') - good) + 1;
    size_t end = data + strcspn(good + data, "=") - 2;
    for (size_t at = data + 12; at < end; at += 3) {
        const char *cut = text_of("%.*s", (int)at, good);
        const char *changed = text_of("%s%c%s", cut, good[at] == 'Q' ? 'g' : 'Q', good + at + 1);
        read_text(text_of("#\r\n%s\r\n%s\r\nrubbish\r\n%s\r\n", cut, changed, good), 0);
        hp_hist_reset(&read);
        assert_error(hp_hlog_reader_next(&reader, &interval, &read, &err), -EPROTO, HP_CAUSE_FORMAT,
                     "line 2: ");
        assert_int_equal(count_of(&read), 0);
        /* A few bits of a zlib stream are padding. */
        bool is_read = hp_hlog_reader_next(&reader, &interval, &read, &err) > 0;
        assert_true(is_read
                        ? !memcmp(read.counts, hist.counts, hist.bucket_count * sizeof(uint64_t))
                        : !count_of(&read));
        hp_hist_reset(&read);
        assert_error(hp_hlog_reader_next(&reader, &interval, &read, &err), -EPROTO, HP_CAUSE_FORMAT,
                     "line 4: ");
        assert_int_equal(hp_hlog_reader_next(&reader, &interval, &read, &err), 1);
        assert_int_equal(count_of(&read), 11);
    }
}

/* A line whose header, once inflated, promises this many bytes of counts. */
static const char *promise_of(uint32_t size_bytes)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    unsigned char header[40] = {0x1c, 0x84, 0x93, 0x13, [15] = 3, [23] = 1, [31] = 2};
    unsigned char packed[90] = {0x1c, 0x84, 0x93, 0x14};
    char base64[121] = "";
    uLongf packed_bytes = sizeof packed - 8;
    for (int i = 0; i < 4; i++)
        header[4 + i] = (unsigned char)(size_bytes >> (24 - 8 * i));
    assert_int_equal(compress(packed + 8, &packed_bytes, header, sizeof header), Z_OK);
    packed[7] = (unsigned char)packed_bytes;
    for (size_t bit = 0; bit < 8 * (sizeof packed - 3); bit += 6)
        base64[bit / 6] =
            digits[(packed[bit / 8] << 8 | packed[bit / 8 + 1]) >> (10 - bit % 8) & 63];
    return text_of("0,1,0,%s", base64);
}

TEST(old_encodings_are_refused_by_name_and_inflating_is_capped)
{
    struct hp_hist hist;
    make(&hist, 3, 0);
    read_text(text_of("0,1,0,HISTiQAAAAA=\n0,1,0,DHISTwAAAAA=\n%s\n%s", promise_of(0),
                      promise_of((64 << 20) + 1)),
              0);
    assert_error(hp_hlog_reader_next(&reader, &interval, &hist, &err), -EPROTO, HP_CAUSE_FORMAT,
                 "encoding V0");
    assert_error(hp_hlog_reader_next(&reader, &interval, &hist, &err), -EPROTO, HP_CAUSE_FORMAT,
                 "DoubleHistogram");
    assert_int_equal(hp_hlog_reader_next(&reader, &interval, &hist, &err), 1);
    assert_error(hp_hlog_reader_next(&reader, &interval, &hist, &err), -EFBIG, HP_CAUSE_FORMAT,
                 "64 MiB");

    for (uint64_t value = 0; value < 600; value++)
        hp_hist_record(&hist, value);
    const char *line = line_of(&hist, NULL, 0);
    read_text(text_of("%s\n%s\n", line, line), 1000);
    assert_int_equal(hp_hlog_reader_next(&reader, &interval, &hist, &err), 1);
    assert_error(hp_hlog_reader_next(&reader, &interval, &hist, &err), -EFBIG, HP_CAUSE_FORMAT,
                 "line 2: the file");
}

TEST(a_line_is_refused_for_a_zero_byte_and_past_its_limit)
{
    struct hp_hist hist;
    make(&hist, 3, 0);
    for (off_t over = 0; over < 2; over++) {
        read_text("", 0);
        assert_int_equal(
            truncate(text_of("%s/log", test_folder()), (off_t)HP_HLOG_MAX_LINE_BYTES + over), 0);
        assert_error(hp_hlog_reader_next(&reader, &interval, &hist, &err), over ? -EFBIG : -EPROTO,
                     HP_CAUSE_FORMAT,
                     over ? "line 1 is longer than" : "line 1: it has a zero byte");
    }
}
