#include <hotpath/cpuset.h>

#include "base/fail.h"
#include "host/boot.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

/* In place of the last CPU, where a list may not name it as N. */
#define NO_LAST_CPU (-1)

static bool in_range(int cpu)
{
    return cpu >= 0 && cpu < HP_MAX_CPUS;
}

bool hp_cpuset_add(struct hp_cpuset *set, int cpu)
{
    if (in_range(cpu))
        set->words[cpu / 64] |= UINT64_C(1) << cpu % 64;
    return in_range(cpu);
}

void hp_cpuset_remove(struct hp_cpuset *set, int cpu)
{
    if (in_range(cpu))
        set->words[cpu / 64] &= ~(UINT64_C(1) << cpu % 64);
}

bool hp_cpuset_has(const struct hp_cpuset *set, int cpu)
{
    return in_range(cpu) && (set->words[cpu / 64] >> cpu % 64 & 1);
}

size_t hp_cpuset_count(const struct hp_cpuset *set)
{
    size_t count = 0;
    for (size_t i = 0; i < HP_MAX_CPUS / 64; i++)
        count += (size_t)__builtin_popcountll(set->words[i]);
    return count;
}

int hp_cpuset_next(const struct hp_cpuset *set, int after)
{
    if (after >= HP_MAX_CPUS)
        return -1;
    for (int cpu = after < 0 ? 0 : after + 1; cpu < HP_MAX_CPUS; cpu = (cpu | 63) + 1) {
        uint64_t rest = set->words[cpu / 64] >> cpu % 64;
        if (rest)
            return cpu + __builtin_ctzll(rest);
    }
    return -1;
}

int hp_priv_cpuset_last(const struct hp_cpuset *set)
{
    int last = -1;
    HP_CPUSET_FOR_EACH(cpu, set)
        last = cpu;
    return last;
}

static void skip_spaces(const char **at)
{
    *at += strspn(*at, " \t\r\n");
}

static bool take(const char **at, char wanted)
{
    skip_spaces(at);
    if (**at != wanted)
        return false;
    ++*at;
    return true;
}

/* A number too large for any host comes back as some value above HP_MAX_CPUS. */
static bool take_number(const char **at, int *number, int last_cpu)
{
    if (last_cpu != NO_LAST_CPU && take(at, 'N')) {
        *number = last_cpu;
        return true;
    }
    skip_spaces(at);
    const char *start = *at;
    for (*number = 0; **at >= '0' && **at <= '9'; ++*at)
        if (*number <= HP_MAX_CPUS)
            *number = *number * 10 + (**at - '0');
    return *at != start;
}

/* Returns NULL, or what is wrong with the item. */
static const char *take_item(const char **at, struct hp_cpuset *set, int last_cpu)
{
    int first = 0;
    int last = last_cpu;
    int used = 1;
    int group = 1;
    bool is_range = true;
    if (last_cpu != NO_LAST_CPU && !strncasecmp(*at, "all", 3)) {
        *at += 3;
    } else if (!take_number(at, &first, last_cpu)) {
        return "expected a CPU number";
    } else if (!take(at, '-')) {
        last = first;
        is_range = false;
    } else if (!take_number(at, &last, last_cpu)) {
        return "expected the end of the range";
    }
    if (is_range && take(at, ':') &&
        !(take_number(at, &used, last_cpu) && take(at, '/') && take_number(at, &group, last_cpu)))
        return "expected USED/GROUP after the colon";
    if (last >= HP_MAX_CPUS)
        return "CPU numbers end at 8191";
    if (last < first)
        return "the range runs backwards";
    if (!group || used > group)
        return "GROUP must be at least 1 and at least USED";
    for (int cpu = first; cpu <= last; cpu++)
        if ((cpu - first) % group < used)
            hp_cpuset_add(set, cpu);
    return NULL;
}

int hp_cpuset_parse(struct hp_cpuset *set, const char *text, struct hp_error *err)
{
    if (!text)
        return hp_priv_invalid(err, "the CPU list is NULL");

    struct hp_cpuset parsed = {{0}};
    const char *at = text;
    const char *problem = NULL;
    skip_spaces(&at);
    if (*at) {
        do
            problem = take_item(&at, &parsed, NO_LAST_CPU);
        while (!problem && take(&at, ','));
    }
    if (!problem && *at)
        problem = "expected a comma";
    if (problem)
        return hp_priv_fail(err, -EINVAL, HP_CAUSE_ARGUMENT, "write a list such as 2,4-7",
                            "bad CPU list \"%.100s\" at character %td: %s", text, at - text + 1,
                            problem);
    *set = parsed;
    return 0;
}

bool hp_priv_parse_boot_cpus(struct hp_cpuset *set, const char *text, int last_cpu)
{
    struct hp_cpuset parsed = {{0}};
    *set = parsed;
    while (*(text += strspn(text, ", ")))
        if (take_item(&text, &parsed, last_cpu) || !(strchr(", ", *text) || text[-1] == ' '))
            return false;
    *set = parsed;
    return true;
}

size_t hp_cpuset_format(const struct hp_cpuset *set, char *text, size_t size_bytes)
{
    size_t length = 0;
    if (size_bytes)
        text[0] = '\0';
    for (int first = hp_cpuset_next(set, -1), last; first >= 0; first = hp_cpuset_next(set, last)) {
        for (last = first; hp_cpuset_has(set, last + 1);)
            last++;
        size_t room = length < size_bytes ? size_bytes - length : 0;
        char *to = room ? text + length : NULL;
        const char *comma = length ? "," : "";
        length += (size_t)(first == last ? snprintf(to, room, "%s%d", comma, first)
                                         : snprintf(to, room, "%s%d-%d", comma, first, last));
    }
    return length;
}
