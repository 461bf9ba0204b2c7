#include "test.h"

#include "tool/doctor/doctor.h"

#define CPUS 256

static struct core cores[CPUS];
static struct measures measures;

/* Two nodes of eight L3s, each of eight cores; CPUs from 128 are the siblings. */
static void make_host(size_t count)
{
    for (int id = 0; id < CPUS; id++)
        cores[id] = (struct core){.cpu = {.id = id,
                                          .core = id % 128,
                                          .l3 = id % 128 / 8 * 8,
                                          .node = id % 128 / 64,
                                          .allowed = true},
                                  .lost_share = 0.01,
                                  .offset_error_ns = 40};
    measures = (struct measures){.cores = cores, .core_count = count};
}

static const char *chosen(size_t hot_count, int nic_node)
{
    static char list[64];
    doctor_choose(&measures, hot_count, nic_node);
    hp_cpuset_format(&measures.recommended, list, sizeof list);
    return list;
}

TEST(the_quietest_cores_under_one_l3_of_the_nics_node_win)
{
    make_host(CPUS);
    cores[9].lost_share = cores[12].lost_share = 0;
    cores[70].lost_share = cores[198].lost_share = 0;
    cores[81].lost_share = cores[85].lost_share = 0.001;
    assert_string_equal(chosen(2, HP_UNKNOWN), "9,12");
    assert_string_equal(chosen(2, 1), "81,85");
    assert_string_equal(chosen(2, 7), "9,12");
}

TEST(isolation_outweighs_quiet_and_skew_outweighs_both)
{
    make_host(CPUS);
    cores[5].lost_share = 0;
    cores[30].cpu.isolated = true;
    assert_string_equal(chosen(1, HP_UNKNOWN), "30");
    cores[30].offset_ns = -41;
    assert_string_equal(chosen(1, HP_UNKNOWN), "5");
}

TEST(the_first_core_is_left_to_housekeeping)
{
    make_host(2);
    cores[0].lost_share = 0;
    assert_string_equal(chosen(2, HP_UNKNOWN), "1");
    make_host(1);
    assert_string_equal(chosen(2, HP_UNKNOWN), "0");
}

TEST(a_large_hosts_matrix_has_the_recommended_cpus_and_every_l3)
{
    make_host(CPUS);
    cores[250].lost_share = cores[251].lost_share = 0;
    assert_string_equal(chosen(2, 1), "250-251");
    assert_int_equal(measures.matrix_count, MAX_MATRIX_CPUS);
    struct hp_cpuset caches = {{0}};
    for (size_t i = 0; i < MAX_MATRIX_CPUS; i++)
        hp_cpuset_add(&caches, cores[measures.matrix_cpus[i]].cpu.l3);
    assert_int_equal(hp_cpuset_count(&caches), 16);
    assert_int_equal(measures.matrix_cpus[MAX_MATRIX_CPUS - 1], 251);
}
