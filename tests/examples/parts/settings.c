#include "test.h"

#include "engine/settings_file.h"
#include "strategies/context.h"

static struct settings settings, initial;

static int load_file(const char *path)
{
    const struct strategy *follow;
    assert_ok(strategy_find(&follow, "follow", &err));
    initial = settings_initial(follow);
    return settings_load(&settings, follow, &(struct cli_list){{path}, 1}, NULL, NULL, &err);
}

static int load(const char *text)
{
    settings = initial;
    int rc = load_file(write_text("limits.ini", text));
    if (rc)
        assert_memory_equal(&settings, &initial, sizeof settings);
    return rc;
}

#define assert_bad(text, words) assert_error(load(text), -EINVAL, HP_CAUSE_FORMAT, words)

TEST(the_sample_file_has_every_key_at_its_built_in_value)
{
    memset(&settings, 0xFF, sizeof settings);
    memset(settings.strategy + 3, 0, sizeof settings.strategy - 3 * sizeof(uint64_t));
    assert_ok(load_file(SAMPLE));
    assert_memory_equal(&settings, &initial, sizeof settings);
}

TEST(a_bom_line_ends_case_spacing_and_comments_make_no_difference)
{
    static const char *const texts[] = {
        "[limits]\norder_shares=7\n[strategy]\norder_shares=5",
        "\xEF\xBB\xBF[Limits]\r\nORDER_SHARES = 7\r\n\r\n[STRATEGY]\r\nOrder_Shares: 5\r\n",
        ("\xEF\xBB\xBF  [ limits ] # ours\r\n\tcollar_bps = 500\n   order_shares\t=\t007;seven\n"
         "[strategy]\n order_shares = 5 # five"),
    };
    struct settings wanted = initial;
    wanted.limits.usual.order_shares = 7;
    wanted.strategy[1] = 5;
    for (size_t i = 0; i < 3; i++) {
        assert_ok(load(texts[i]));
        assert_memory_equal(&settings, &wanted, sizeof wanted);
    }
    assert_ok(load(text_of("; %0900d\n[feed]\nsilence_ms = 1\n", 0)));
}

TEST(a_bad_file_names_its_line_and_changes_nothing)
{
    assert_bad("[limits]\norder_shares = 7\n\nordr_dollars = 5\n",
               "limits.ini:4: there is no key \"ordr_dollars\" in [limits]");
    assert_bad("order_shares = 7\n", ":1: there is no key");
    assert_bad("[limits]\r\norder_shares = 7\r\nOrder_shares = 8\r\n",
               ":3: Order_shares is set a second time");
    assert_bad("[limits]\norder_shares = 1,000\n",
               ":2: order_shares takes plain digits, from 0 to 999999");
    assert_bad("[limits]\norder_shares = -1\n", ":2:");
    assert_bad("[limits]\norder_shares =\n", ":2:");
    assert_bad("[limits]\norder_dollars = 99999999999999999999999\n", ":2:");
    assert_bad("[limits] order_shares = 7\ncollar_bps = 1\n",
               ":1: a section's name needs a line of its own");
    assert_bad("[limits\norder_shares = 7\n", ":1: expected [section]");
    assert_bad("[limits]\norder_shares 7\n", ":2: expected [section]");
    assert_bad(text_of("[limits]\norder_shares = %0300d\n", 7),
               ":2: the line or the file is too long");
    assert_bad("[limits]\ncollar_bps = 1 ; old Mac\rorder_shares = 7\r",
               ":2: this is not plain text");
    assert_bad(text_of("; %017000d\n", 0), ":1: the line or the file is too long");
    assert_bad("; nothing yet\n", "has no settings");
    assert_error(load_file(write_file("wide.ini", "\xFF\xFE[\0l\0", 6)), -EINVAL, HP_CAUSE_FORMAT,
                 "UTF-8");
    assert_error(load_file("missing.ini"), -ENOENT, HP_CAUSE_SYSTEM, "missing.ini");
}

TEST(a_version_1_file_opens_whole_and_a_newer_one_is_refused)
{
    settings = initial;
    assert_ok(load_file(GOLDEN_DIR "/settings.v1.ini"));
    const struct limits *limits = &settings.limits;
    const uint64_t values[] = {
        limits->usual.order_shares,    limits->usual.order_dollars, limits->usual.collar_bps,
        limits->usual.position_shares, limits->orders_per_second,   settings.strategy[0],
        settings.strategy[1],          settings.strategy[2],        settings.silence_ms};
    for (size_t i = 0; i < 9; i++)
        assert_int_equal(values[i], i + 1);
    assert_bad("[tick-to-trade]\nversion = 2\n", "limits.ini:2: the file is of a newer version");
}

static const struct symbol_limits *section_of(size_t index, const char *symbol)
{
    assert_true(index < settings.sections.count);
    assert_memory_equal(settings.sections.items[index].symbol, symbol, SYMBOL_BYTES);
    return &settings.sections.items[index].limits;
}

TEST(a_symbols_section_overrides_only_its_own_keys_and_is_gone_once_it_is_taken_out)
{
    const struct strategy *follow;
    assert_ok(strategy_find(&follow, "follow", &err));
    const struct cli_list paths = {{write_text("a.ini", "[limits.msft]\nshort_shares = 5\n"
                                                        "[ Limits.BRK.B ]\norder_shares = 1\n"
                                                        "[limits]\ncollar_bps = 7\n"),
                                    write_text("b.ini", "[limits.MSFT]\nshort_shares = 6\n")},
                                   2};
    const struct cli_list assignments = {{"limits.BRK.B.short_shares=8", "limits.AB=.price_tick=1"},
                                         2};
    settings = initial = settings_initial(follow);
    assert_ok(settings_load(&settings, follow, &paths, &assignments, NULL, &err));
    assert_int_equal(section_of(0, "AB=     ")->price_tick, 1);
    const struct symbol_limits *brk = section_of(1, "BRK.B   "), *msft = section_of(2, "MSFT    ");
    assert_true(brk->order_shares == 1 && brk->short_shares == 8 && brk->collar_bps == 7);
    assert_true(msft->order_shares == 1000 && msft->short_shares == 6 && msft->collar_bps == 7);
    sections_free(settings.sections);
    assert_ok(load_file(write_text("a.ini", "[limits]\nrejects = 9\n")));
    assert_true(!settings.sections.count && settings.limits.usual.collar_bps == 7);

    assert_ok(load("[limits.A]\n; short_shares = 1\n"));
    assert_bad("[limits.A]\ngross_dollars = 1\n", ":2: gross_dollars is for the whole account");
    assert_bad("[limits.TOOLONGNAME]\nshort_shares = 1\n", ":2: \"TOOLONGNAME\" is no symbol");
    assert_bad("[limits.]\nshort_shares = 1\n", "is no symbol");
    assert_bad("[limits.A]\nshort = 1\n", ":2: there is no key \"short\" in [limits.A]");
    assert_bad("[limits.A]\nshort_shares = 1\n[limits.a]\nshort_shares = 2\n",
               ":4: short_shares is set a second time for this symbol");
}

TEST(the_venues_keys_stay_text_and_a_later_source_replaces_all_of_one_name)
{
    static struct venue_settings venue;
    const struct strategy *follow;
    assert_ok(strategy_find(&follow, "follow", &err));
    const struct cli_list paths = {{write_text("a.ini", "[Venue]\r\nAccount = AB#1;x y ; ours\r\n"
                                                        "[venue.Order]\n448 = A\n448 = B\n47 = P\n"
                                                        "[limits]\nrejects = 7#seven\n")},
                                   1};
    const struct cli_list assignments = {{"venue.order.47=a=b.c"}, 1};
    assert_ok(settings_load(&settings, follow, &paths, &assignments, &venue, &err));
    char all[256] = "";
    for (const struct venue_setting *key = venue.items; key < venue.items + venue.count; key++)
        snprintf(all + strlen(all), 64, "%.8s/%.8s:%.16s|", key->part, key->name, key->value);
    assert_string_equal(all, "/account:AB#1;x y|order/448:A|order/448:B|order/47:a=b.c|");
    assert_int_equal(settings.limits.rejects, 7);
}

TEST(a_strategy_has_its_own_keys_and_a_second_file_overrides_the_first)
{
    const struct strategy *quote;
    assert_ok(strategy_find(&quote, "quote", &err));
    assert_error(strategy_find(&quote, "guess", &err), -ENOENT, HP_CAUSE_NOT_FOUND, " follow");
    struct cli_list paths = {{write_text("a.ini", "[strategy]\nbooks = 7\norder_shares = 8\n"),
                              write_text("b.ini", "[strategy]\norder_shares = 9\n")},
                             2};
    settings = settings_initial(quote);
    assert_ok(settings_load(&settings, quote, &paths, NULL, NULL, &err));
    assert_true(settings.strategy[0] == 7 && settings.strategy[1] == 9);
    paths.items[1] = SAMPLE;
    assert_error(settings_load(&settings, quote, &paths, NULL, NULL, &err), -EINVAL,
                 HP_CAUSE_FORMAT, "min_print_shares");
    assert_true(settings.limits.usual.collar_bps == 500 &&
                settings.limits.usual.position_dollars < 1000000);
}
