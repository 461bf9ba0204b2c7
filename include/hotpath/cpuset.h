/* A set of CPU numbers, in the kernel's list notation. All zero is the empty set.
 *
 * Threads: a plain value. Lifetime: owns nothing.
 */
#ifndef HP_CPUSET_H
#define HP_CPUSET_H

#include <hotpath/error.h>

HP_BEGIN_DECLS

/* The most that Linux can be built for. glibc's cpu_set_t stops at 1,024. */
#define HP_MAX_CPUS 8192

struct hp_cpuset {
    uint64_t words[HP_MAX_CPUS / 64];
};

/* Cold. Reads a list such as "2,4-7" or "0-15:2/4" (the first 2 of every 4). Spaces around the
 * items are allowed, and an empty text is the empty set. Returns 0, or leaves set as it was and
 * returns -EINVAL.
 */
HP_MUST_USE int hp_cpuset_parse(struct hp_cpuset *set, const char *text, struct hp_error *err);

/* Cold. Writes the shortest list of ranges. Like snprintf, returns the length of the whole text. */
size_t hp_cpuset_format(const struct hp_cpuset *set, char *text, size_t size_bytes);

/* Cold. A number outside 0 to HP_MAX_CPUS - 1 is in no set: adding it returns false. */
bool hp_cpuset_add(struct hp_cpuset *set, int cpu);
void hp_cpuset_remove(struct hp_cpuset *set, int cpu);
bool hp_cpuset_has(const struct hp_cpuset *set, int cpu);
size_t hp_cpuset_count(const struct hp_cpuset *set);

/* Cold. The lowest member above after, or -1. Pass -1 for the first. */
int hp_cpuset_next(const struct hp_cpuset *set, int after);

/* Declares cpu, and loops over the members. NOLINTBEGIN(bugprone-macro-parentheses) */
#define HP_CPUSET_FOR_EACH(cpu, set)                                                               \
    for (int cpu = hp_cpuset_next(set, -1); (cpu) >= 0; (cpu) = hp_cpuset_next(set, cpu))
/* NOLINTEND(bugprone-macro-parentheses) */

HP_END_DECLS

#endif
