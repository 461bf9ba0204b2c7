#include "test.h"

#include <hotpath/affinity.h>

#include <sched.h>
#include <sys/mman.h>
#include <unistd.h>

struct sighting {
    int cpu;
    int allowed_count;
    char name[16];
};

static int allowed_count(void)
{
    cpu_set_t mask;
    return sched_getaffinity(0, sizeof mask, &mask) ? -1 : CPU_COUNT(&mask);
}

static void *look_around(void *argument)
{
    struct sighting *sighting = argument;
    sighting->cpu = sched_getcpu();
    sighting->allowed_count = allowed_count();
    pthread_getname_np(pthread_self(), sighting->name, sizeof sighting->name);
    return sighting;
}

TEST(a_started_thread_is_pinned_before_it_runs_and_the_caller_is_not)
{
    struct sighting sighting = {0};
    struct hp_thread_opts opts = {.name = "hot", .stack_bytes = 2 << 20};
    pthread_t thread;
    void *result;
    int before = allowed_count();
    assert_ok(hp_thread_start(&thread, allowed_cpu(0), look_around, &sighting, &opts, &err));
    pthread_join(thread, &result);
    assert_ptr_equal(result, &sighting);
    assert_int_equal(sighting.cpu, allowed_cpu(0));
    assert_int_equal(sighting.allowed_count, 1);
    assert_string_equal(sighting.name, "hot");
    assert_int_equal(allowed_count(), before);
}

TEST(a_thread_for_an_absent_cpu_never_runs)
{
    struct sighting sighting = {.cpu = -7};
    pthread_t thread;
    assert_error(hp_thread_start(&thread, 8000, look_around, &sighting, NULL, &err), -EINVAL,
                 HP_CAUSE_CPU, "CPU 8000: the online CPUs are");
    assert_invalid(hp_thread_start(&thread, 0, look_around, &sighting,
                                   &(struct hp_thread_opts){.name = "sixteen letters!"}, &err),
                   "longer than 15");
    assert_int_equal(sighting.cpu, -7);
}

TEST(a_refused_pin_leaves_the_affinity_alone)
{
    int before = allowed_count();
    struct hp_cpuset partly_absent = {{0}};
    assert_invalid(hp_thread_confine(&partly_absent, &err), "empty");
    hp_cpuset_add(&partly_absent, allowed_cpu(0));
    hp_cpuset_add(&partly_absent, 5000);
    assert_error(hp_thread_confine(&partly_absent, &err), -EINVAL, HP_CAUSE_CPU, "CPU 5000");
    assert_error(hp_thread_pin(-1, &err), -EINVAL, HP_CAUSE_CPU, "CPU -1");
    assert_int_equal(allowed_count(), before);
}

static void pin_twice(void)
{
    int last = allowed_cpu(0);
    int other = allowed_cpu(1);
    assert_error(hp_thread_verify(last, &err), -EXDEV, HP_CAUSE_CPU, "not pinned");
    assert_ok(hp_thread_pin(last, &err));
    assert_ok(hp_thread_verify(last, &err));
    assert_ok(hp_thread_pin(other, &err));
    assert_int_equal(sched_getcpu(), other);
    assert_error(hp_thread_verify(last, &err), -EXDEV, HP_CAUSE_CPU, "not pinned");
}

TEST(a_pin_reaches_outside_the_inherited_mask_and_is_verified)
{
    if (allowed_cpu(1) < 0)
        skip_because("needs two CPUs");
    assert_int_equal(run_in_child(pin_twice), 0);
}

TEST(usage_counts_a_fault_and_a_sleep)
{
    struct hp_thread_usage before;
    struct hp_thread_usage after;
    volatile char *page = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_ok(hp_thread_read_usage(&before, &err));
    *page = 1;
    usleep(2000);
    assert_ok(hp_thread_read_usage(&after, &err));
    assert_true(after.page_faults > before.page_faults);
    assert_true(after.voluntary_switches > before.voluntary_switches);
    munmap((void *)page, 1);
}
