#include "fake_host.h"
#include "test.h"

#include <hotpath/placement.h>

static struct hp_placement placement;

static const char *list(const struct hp_cpuset *set)
{
    char text[128];
    hp_cpuset_format(set, text, sizeof text);
    return text_of("%s", text);
}

static int propose(const char *iface, size_t hot_count)
{
    struct hp_placement_opts opts = {.root = test_folder()};
    int rc = hp_placement_propose(&placement, iface, hot_count, &opts, &err);
    if (!rc)
        assert_ok(hp_placement_check(&placement, iface, NULL, &opts, &err));
    return rc;
}

TEST(hot_threads_get_whole_cores_under_one_l3_on_the_nics_node)
{
    fake_two_socket_host();
    assert_ok(propose("eth0", 3));
    assert_string_equal(list(&placement.hot), "29-31");
    assert_string_equal(list(&placement.housekeeping), "0-12,16-28");

    write_text("sys/class/net/eth0/device/numa_node", "0\n");
    assert_ok(propose("eth0", 4));
    assert_string_equal(list(&placement.hot), "20-23");
}

TEST(housekeeping_is_proposed_around_cpus_that_are_already_chosen)
{
    const struct hp_placement_opts opts = {.root = test_folder()};
    fake_two_socket_host();
    assert_ok(hp_cpuset_parse(&placement.hot, "3,25", &err));
    assert_ok(hp_placement_complete(&placement, &opts, &err));
    assert_string_equal(list(&placement.housekeeping), "0-2,4-8,10-18,20-24,26-31");
    assert_ok(hp_cpuset_parse(&placement.hot, "0-15", &err));
    assert_error(hp_placement_complete(&placement, &opts, &err), -ENOSPC, HP_CAUSE_CPU, "no core");
}

TEST(isolated_cpus_come_first_and_never_do_housekeeping)
{
    fake_two_socket_host();
    write_text("sys/devices/system/cpu/isolated", "1-3,9-10\n");
    assert_ok(propose("eth0", 2));
    assert_string_equal(list(&placement.hot), "9-10");
    assert_string_equal(list(&placement.housekeeping), "0,4-8,11-24,27-31");
    assert_ok(propose(NULL, 3));
    assert_string_equal(list(&placement.hot), "1-3");
}

TEST(too_few_cores_is_an_error_that_says_how_many_there_are)
{
    fake_two_socket_host();
    assert_error(propose("eth0", 5), -ENOSPC, HP_CAUSE_CPU, "on node 2, and the most is 4");
    assert_error(propose("eth9", 1), -ENODEV, HP_CAUSE_INTERFACE, "eth9");
    assert_invalid(propose("eth0", 0), "at least one");
    assert_error(hp_placement_propose(&placement, NULL, 1,
                                      &(struct hp_placement_opts){test_folder(), true, 5}, &err),
                 -ENOSPC, HP_CAUSE_CPU, "on node 5, and the most is 0");

    write_text("sys/devices/system/cpu/online", "0-1,16\n");
    assert_error(propose(NULL, 2), -ENOSPC, HP_CAUSE_CPU, "no core for housekeeping");
    assert_ok(propose(NULL, 1));
    assert_string_equal(list(&placement.hot), "1");
}

static unsigned faults_of(const char *hot, const char *housekeeping, const char *words)
{
    unsigned faults = 0;
    assert_ok(hp_cpuset_parse(&placement.hot, hot, &err));
    assert_ok(hp_cpuset_parse(&placement.housekeeping, housekeeping, &err));
    assert_error(hp_placement_check(&placement, "eth0", &faults,
                                    &(struct hp_placement_opts){.root = test_folder()}, &err),
                 -EXDEV, HP_CAUSE_CPU, words);
    return faults;
}

TEST(each_fault_of_a_users_choice_is_named)
{
    fake_two_socket_host();
    assert_int_equal(faults_of("8,40", "0", "CPU 40 is absent"), HP_PLACEMENT_UNUSABLE);
    assert_int_equal(faults_of("8,24", "0", "8 and 24 share a core"), HP_PLACEMENT_SHARED_CORE);
    assert_int_equal(faults_of("8,12", "0", "8 and 12 share no L3"), HP_PLACEMENT_SPLIT_L3);
    assert_int_equal(faults_of("4", "0", "CPU 4 is on node 0, not 2"), HP_PLACEMENT_FAR_NODE);
    assert_int_equal(faults_of("8", "0,24", "24 is on the core of hot CPU 8"),
                     HP_PLACEMENT_HOUSEKEEPING_HOT);
    assert_int_equal(faults_of("8", "", "no housekeeping CPU"), HP_PLACEMENT_EMPTY);
    assert_int_equal(faults_of("0,8,16,99", "8", "not 2; hot CPUs 0 and 8 share no L3; "), 0x1F);
}
