#include "fake_host.h"
#include "test.h"

#include "host/placement.h"

#include <hotpath/affinity.h>

#include <sched.h>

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

#define CPU "sys/devices/system/cpu/"

static void expect_proposal(const char *iface, size_t hot_count, const char *hot,
                            const char *housekeeping)
{
    assert_ok(propose(iface, hot_count));
    assert_string_equal(list(&placement.hot), hot);
    assert_string_equal(list(&placement.housekeeping), housekeeping);
    assert_ok(hp_placement_complete(&placement, &(struct hp_placement_opts){.root = test_folder()},
                                    &err));
    assert_string_equal(list(&placement.housekeeping), housekeeping);
}

static void start_under_taskset(const char *cpus)
{
    write_text("proc/self/status",
               text_of("Cpus_allowed:\tff\nCpus_allowed_list:\t%s\nMems_allowed:\t1\n", cpus));
}

TEST(tickless_cpus_come_first_and_never_do_housekeeping)
{
    fake_two_socket_host();
    write_text(CPU "nohz_full", "2-3,9-10\n");
    expect_proposal("eth0", 1, "10", "0-1,4-8,11-25,27-31");
    write_text(CPU "isolated", "9\n");
    expect_proposal("eth0", 1, "9", "0-1,4-8,11-24,26-31");
}

TEST(each_way_to_name_quiet_cpus_at_boot_keeps_housekeeping_off_them)
{
    static const char *const lines[][3] = {
        {"isolcpus=domain,managed_irq,2-5", "5", "0-1,6-20,22-31"},
        {"ro isolcpus=managed_irq,2-5 quiet", "5", "0-1,6-20,22-31"},
        {"nohz_full=2-N", "31", "0-1"},
        {"nohz_full=all", "31", "0"},
        {"nohz-full=\"4-N:2/4\"", "29", "0-3,6-7,10-11,14-15,18-19,22-23,26-27,30-31"},
        {"\"isolcpus=nohz,3,,5\" x=\"a isolcpus=7\" -- isolcpus=9", "5", "0-2,4,6-20,22-31"},
        {"rcu_nocbs=2-5", "5", "0-4,6-20,22-31"},
        {"rcu_nocbs=all xnohz_full=3 isolcpus=domain nohz_full=3x", "31", "0-14,16-30"},
    };
    fake_two_socket_host();
    for (size_t i = 0; i < sizeof lines / sizeof *lines; i++) {
        write_text("proc/cmdline", text_of("%s\n", lines[i][0]));
        expect_proposal(NULL, 1, lines[i][1], lines[i][2]);
    }
}

TEST(nohz_full_rcu_nocbs_taskset_and_the_nics_node_give_one_placement)
{
    fake_two_socket_host();
    write_text("proc/cmdline", "nohz_full=2-7,10-11 rcu_nocbs=2-N\n");
    write_text(CPU "nohz_full", "2-7,10-11\n");
    start_under_taskset("0");
    expect_proposal("eth0", 2, "10-11", "0");
    assert_error(propose("eth0", 3), -ENOSPC, HP_CAUSE_CPU, "on node 2, and the most is 2");
    write_text("sys/class/net/eth0/device/numa_node", "0\n");
    expect_proposal("eth0", 2, "6-7", "0");
}

TEST(no_thread_leaves_the_inherited_mask_for_an_ordinary_cpu)
{
    fake_two_socket_host();
    start_under_taskset("0");
    assert_error(propose(NULL, 1), -ENOSPC, HP_CAUSE_CPU, "no core for housekeeping");
    assert_contains(err.fix, "taskset");
    start_under_taskset("0-2");
    expect_proposal(NULL, 1, "2", "0-1");
    assert_error(propose("eth0", 1), -ENOSPC, HP_CAUSE_CPU, "on node 2, and the most is 0");
}

TEST(a_mask_that_names_quiet_cpus_chooses_among_them)
{
    fake_two_socket_host();
    write_text(CPU "isolated", "2-3\n");
    write_text(CPU "nohz_full", "2-7\n");
    start_under_taskset("0-1,4-31");
    expect_proposal(NULL, 1, "3", "0-1,8-18,20-31");
    start_under_taskset("0,5");
    expect_proposal(NULL, 1, "5", "0");
    start_under_taskset("2");
    expect_proposal(NULL, 1, "2", "0-1,8-17,19-31");
}

TEST(a_cpuset_of_tickless_cpus_alone_still_has_housekeeping)
{
    struct hp_cpu cpus[] = {{.id = 0}, {.id = 1, .core = 1}, {.id = 2, .core = 2}};
    for (size_t i = 1; i < 3; i++)
        cpus[i].allowed = cpus[i].inherited = cpus[i].quiet = cpus[i].tickless = true;
    const struct hp_topology topology = {.cpus = cpus, .cpu_count = 3};
    assert_int_equal(hp_priv_placement_pick(&placement, &topology, NULL, 1, HP_UNKNOWN), 1);
    assert_string_equal(list(&placement.hot), "2");
    assert_string_equal(list(&placement.housekeeping), "1");
}

TEST(pinning_the_caller_does_not_narrow_the_inherited_mask)
{
    struct hp_topology topology;
    cpu_set_t before;
    assert_int_equal(sched_getaffinity(0, sizeof before, &before), 0);
    assert_ok(hp_thread_pin(allowed_cpu(0), &err));
    assert_ok(hp_topology_read(&topology, NULL, &err));
    assert_int_equal(sched_setaffinity(0, sizeof before, &before), 0);
    for (size_t i = 0; i < topology.cpu_count; i++)
        assert_int_equal(topology.cpus[i].inherited,
                         CPU_ISSET((size_t)topology.cpus[i].id, &before));
    hp_topology_destroy(&topology);
}
