/* The kernel's command line, read as the kernel reads it. */
#ifndef HP_LIB_BOOT_H
#define HP_LIB_BOOT_H

#include <hotpath/cpuset.h>

/* Finds the value that line gives last to a parameter, and its length. Returns NULL for none. */
const char *hp_priv_boot_value(const char *line, const char *parameter, int *length);

/* As hp_cpuset_parse(), with what the command line allows besides: N for last_cpu, "all" for 0-N,
 * and empty items. Returns false, with an empty set, for a bad list.
 */
bool hp_priv_parse_boot_cpus(struct hp_cpuset *set, const char *text, int last_cpu);

/* The highest member, or -1. */
int hp_priv_cpuset_last(const struct hp_cpuset *set);

#endif
