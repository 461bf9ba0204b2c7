#include "test.h"

#include <hotpath/cpuset.h>

static const char *reformat(const char *list)
{
    static char text[64];
    struct hp_cpuset set;
    assert_ok(hp_cpuset_parse(&set, list, &err));
    size_t length = hp_cpuset_format(&set, text, sizeof text);
    assert_int_equal(length, strlen(text));
    return text;
}

TEST(lists_are_read_as_the_kernel_writes_them_and_as_people_type_them)
{
    assert_string_equal(reformat("0-3,8"), "0-3,8");
    assert_string_equal(reformat(" 7 , 2 - 4,3\r\n"), "2-4,7");
    assert_string_equal(reformat("0-15:2/4"), "0-1,4-5,8-9,12-13");
    assert_string_equal(reformat("63,64,1024,8191"), "63-64,1024,8191");
    assert_string_equal(reformat("\n"), "");
}

TEST(a_bad_list_names_the_place_and_leaves_the_set_alone)
{
    struct hp_cpuset set = {{5}};
    assert_invalid(hp_cpuset_parse(&set, "1,,2", &err), "character 3");
    assert_invalid(hp_cpuset_parse(&set, "1,", &err), "expected a CPU number");
    assert_invalid(hp_cpuset_parse(&set, "-1", &err), "expected a CPU number");
    assert_invalid(hp_cpuset_parse(&set, "1 2", &err), "expected a comma");
    assert_invalid(hp_cpuset_parse(&set, "4-2", &err), "backwards");
    assert_invalid(hp_cpuset_parse(&set, "0-7:1/0", &err), "GROUP");
    assert_invalid(hp_cpuset_parse(&set, "8192", &err), "8191");
    assert_invalid(hp_cpuset_parse(&set, "0-99999999999999999999", &err), "8191");
    assert_int_equal(set.words[0], 5);
}

TEST(formatting_into_a_short_buffer_cuts_and_tells_the_length)
{
    struct hp_cpuset set;
    char text[5];
    assert_ok(hp_cpuset_parse(&set, "10-20,30", &err));
    assert_int_equal(hp_cpuset_format(&set, text, sizeof text), 8);
    assert_string_equal(text, "10-2");
    assert_int_equal(hp_cpuset_format(&set, NULL, 0), 8);
}

TEST(random_sets_survive_formatting_and_parsing)
{
    static char text[65536];
    for (int round = 0; round < 50; round++) {
        struct hp_cpuset set = {{0}};
        struct hp_cpuset parsed;
        for (uint64_t left = random_under(4000); left--;)
            assert_true(hp_cpuset_add(&set, (int)random_under(HP_MAX_CPUS)));
        hp_cpuset_remove(&set, (int)random_under(HP_MAX_CPUS));
        hp_cpuset_format(&set, text, sizeof text);
        assert_ok(hp_cpuset_parse(&parsed, text, &err));
        assert_memory_equal(&set, &parsed, sizeof set);

        size_t seen = 0;
        HP_CPUSET_FOR_EACH(cpu, &set) {
            seen += hp_cpuset_has(&set, cpu);
        }
        assert_int_equal(seen, hp_cpuset_count(&set));
    }
}

TEST(numbers_out_of_range_are_in_no_set)
{
    struct hp_cpuset set = {{0}};
    assert_false(hp_cpuset_add(&set, -1));
    assert_false(hp_cpuset_add(&set, HP_MAX_CPUS));
    assert_false(hp_cpuset_has(&set, HP_MAX_CPUS));
    assert_int_equal(hp_cpuset_count(&set), 0);
}
