/* The file of --positions. */
#include "test.h"

#include "engine/positions.h"

static struct positions positions;

static void forget(void *unused)
{
    (void)unused;
    free(positions.items);
    positions = (struct positions){0};
}

static int load(const char *text)
{
    forget(NULL);
    return positions_read(&positions, write_text("held.csv", text), &err);
}

#define assert_bad(text, words) assert_error(load(text), -EINVAL, HP_CAUSE_FORMAT, words)

TEST(a_file_reads_the_same_however_it_was_saved_and_is_written_back_whole)
{
    static const char clean[] = "symbol,shares,cost\nBRK.B,-5000,\nCOST,100,99.500000\n";
    static const char *const texts[] = {
        clean,
        "COST,100,99.5\nBRK.B,-5000",
        "\xEF\xBB\xBFSymbol , Shares,Cost,,\r\n\r\n,,\r\n# ours\r\n brk.b "
        ",-5000.0\r\ncost,+100,$99.50\r\n",
        ("\"cost\",\"name\",\"shares\",\"symbol\"\n\"99.5\",\"Costco, Inc.\",\"100\",\"COST\"\n"
         ",,-5000,BRK.B\n1,,0,FLAT\n"),
    };
    at_test_end(forget, NULL);
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++) {
        char written[128] = "";
        assert_ok(load(texts[i]));
        assert_true(positions.count == 2 && positions.items[1].cost == 99500000);
        FILE *out = fmemopen(written, sizeof written, "w");
        positions_write(&positions, out);
        fclose(out);
        assert_string_equal(written, clean);
    }
    assert_ok(load("symbol,shares\n"));
    assert_int_equal(positions.count, 0);
}

TEST(what_could_be_misread_is_refused_with_its_line)
{
    at_test_end(forget, NULL);
    assert_bad("", "held.csv is empty");
    assert_bad("A,1\nB,5,000\n", ":2: cost is the average price");
    assert_bad("symbol,shares\nB,5,500\n", ":2: this row has too many fields");
    assert_bad("A,5.000\n", ":1: shares is a whole number");
    assert_bad("A,1.5\n", ":1: shares is a whole number");
    assert_bad("A,(100)\n", ":1: shares is a whole number");
    assert_bad("A,99999999999\n", ":1: shares is a whole number");
    assert_bad("A,,5\n", ":1: shares is a whole number");
    assert_bad("A,1,-5\n", ":1: cost is the average price");
    assert_bad("A,1,nan\n", ":1: cost is the average price");
    assert_bad("A,1\nTotal,1\n", ":2: this row is a total");
    assert_bad("symbol,shares,Avg Cost\n", "needs the heading cost");
    assert_bad("A;1\n", "parted by commas");
    assert_bad("TOO LONG A NAME,1\n", ":1: a symbol has");
    assert_bad("symbol,quantity\nA,1\n", ":1: the header needs");
    assert_bad("A,1\nB,1\na,0\n", "has A twice");
    assert_bad("A,1\rB,2\r", "not plain text");
    assert_error(positions_read(&positions, "missing", &err), -ENOENT, HP_CAUSE_SYSTEM, "missing");
}
