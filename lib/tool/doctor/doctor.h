/* What `hotpath doctor --measure` finds by running on the CPUs. */
#ifndef DOCTOR_H
#define DOCTOR_H

#include <hotpath/topology.h>

#include <jansson.h>

#define MAX_MATRIX_CPUS 32
#define STALL_NS 1000

/* In a core's offset or the matrix, NAN is what the time did not suffice for. */
struct core {
    struct hp_cpu cpu;
    double stalls_per_s;
    double lost_share; /* of the time, in stalls */
    double longest_ns;
    double syscall_ns;
    double offset_ns, offset_error_ns; /* of its counter, from the first core's */
};

struct measures {
    struct core *cores; /* every CPU that is allowed, by rising id */
    size_t core_count;
    struct hp_cpuset recommended;

    int matrix_cpus[MAX_MATRIX_CPUS];
    size_t matrix_count;
    double one_way_ns[MAX_MATRIX_CPUS][MAX_MATRIX_CPUS];
};

/* measure.c. Recommends up to hot_count CPUs. The caller frees measures->cores. */
int doctor_measure(struct measures *measures, size_t hot_count, const char *iface,
                   struct hp_error *err);

/* choose.c. Fills in the recommended CPUs, and those of the matrix, from the cores. */
void doctor_choose(struct measures *measures, size_t hot_count, int nic_node);
bool doctor_is_skewed(const struct core *core);

/* figures.c */
void doctor_print_measures(const struct measures *measures);
json_t *doctor_measures_json(const struct measures *measures);

#endif
