/* The kernel's notations. */
#include "diag/doctor/scan.h"
#include "host/boot.h"

#include <ctype.h>
#include <stdio.h>

/* Every second CPU of 8,192, listed one by one. */
#define MAX_LIST_BYTES 24576
#define MAX_SOURCES 65536

/* Small enough that a few can be added or scaled without overflow. */
#define MAX_NUMBER (LONG_MAX >> 8)

static bool take_number(const char **at, long *number)
{
    char *end;
    *at += strspn(*at, " \t");
    if (!isdigit((unsigned char)(*at)[**at == '-']))
        return false;
    *number = strtol(*at, &end, 10);
    *at = end;
    return *number >= -1 && *number <= MAX_NUMBER && (!*end || strchr(" \t\n.", *end));
}

bool scan_number(struct scan *scan, const char *text, long *number)
{
    return (text && take_number(&text, number) && !*text) || scan_garbled(scan);
}

bool scan_first_number(struct scan *scan, const char *text, long *number)
{
    return (text && take_number(&text, number)) || scan_garbled(scan);
}

bool scan_cpus(struct scan *scan, const char *text, struct hp_cpuset *cpus)
{
    *cpus = (struct hp_cpuset){{0}};
    return is(text, "(null)") ||
           (text && strlen(text) < MAX_LIST_BYTES && !hp_cpuset_parse(cpus, text, NULL)) ||
           scan_garbled(scan);
}

bool scan_mask(struct scan *scan, const char *text, struct hp_cpuset *cpus)
{
    static const char digits[] = "0123456789abcdef";
    *cpus = (struct hp_cpuset){{0}};
    if (!text || !isxdigit((unsigned char)*text))
        return scan_garbled(scan);
    int first = 0;
    for (size_t at = strlen(text); at--;) {
        if (text[at] == ',')
            continue;
        const char *digit = strchr(digits, tolower((unsigned char)text[at]));
        if (!digit || first == HP_MAX_CPUS)
            return scan_garbled(scan);
        cpus->words[first / 64] |= (uint64_t)(digit - digits) << first % 64;
        first += 4;
    }
    return true;
}

const char *scan_field(struct scan *scan, const char *text, const char *key)
{
    const char *value = field_value(text, key);
    return value ? scan_text(scan, "%.*s", (int)strcspn(value, "\n"), value) : NULL;
}

const char *scan_choice(struct scan *scan, const char *text)
{
    char word[32];
    char closer = 0;
    const char *start = text ? strchr(text, '[') : NULL;
    if (start && sscanf(start, "[%31[a-z+]%c", word, &closer) == 2 && closer == ']')
        return scan_text(scan, "%s", word);
    scan_garbled(scan);
    return NULL;
}

const char *scan_boot_value(struct scan *scan, const char *parameter)
{
    int length;
    const char *line = scan_read(scan, "/proc/cmdline");
    const char *value = line ? hp_priv_boot_value(line, parameter, &length) : NULL;
    return value ? scan_text(scan, "%.*s", length, value) : NULL;
}

bool scan_boot_cpus(struct scan *scan, const char *parameter, struct hp_cpuset *cpus)
{
    const char *possible = scan_peek(scan, CPU_DIR "/possible");
    if (!possible || hp_cpuset_parse(cpus, possible, NULL) || !any(*cpus))
        *cpus = scan->online;
    const char *list = scan_boot_value(scan, parameter);
    return ((!list || strlen(list) < MAX_LIST_BYTES) &&
            hp_priv_parse_boot_cpus(cpus, list ? list : "", hp_priv_cpuset_last(cpus))) ||
           scan_garbled(scan);
}

void scan_sysctl(struct scan *scan, const char *name, long least, long most, long best)
{
    long value;
    int group = (int)strcspn(name, ".");
    if (!scan_number(scan, scan_read(scan, "/proc/sys/%.*s/%s", group, name, name + group + 1),
                     &value))
        return;
    scan_found(scan, "%s is %ld", name + group + 1, value);
    if (value < least || value > most)
        scan_warn(scan, "sysctl %s=%ld", name, best);
}

bool scan_is_intel(struct scan *scan)
{
    const char *info = scan_read(scan, "/proc/cpuinfo");
    const char *vendor = scan_field(scan, info, "vendor_id");
    if (is(vendor, "GenuineIntel"))
        return true;
    if (!vendor && !scan_field(scan, info, "CPU implementer"))
        return scan_garbled(scan);
    scan_found(scan, "not an Intel processor");
    scan_ungraded(scan);
    return false;
}

/* Returns how many there are: offline CPUs have no column. */
static size_t parse_columns(const char *at, struct hp_cpuset *cpus)
{
    long cpu;
    for (long last = -1; *(at += strspn(at, " ")) != '\n'; last = cpu) {
        if (strncmp(at, "CPU", 3) != 0)
            return 0;
        at += 3;
        if (!take_number(&at, &cpu) || cpu <= last || cpu >= HP_MAX_CPUS)
            return 0;
        hp_cpuset_add(cpus, (int)cpu);
    }
    return hp_cpuset_count(cpus);
}

static bool parse_source(const struct scan *scan, const char *at, struct interrupts *table)
{
    struct interrupt_source *source = &table->sources[table->source_count];
    at += strspn(at, " ");
    size_t length = strcspn(at, ":\n");
    if (at[length] != ':' || length >= sizeof source->name)
        return false;
    snprintf(source->name, sizeof source->name, "%.*s", (int)length, at);
    /* These have one count for the whole host. */
    if (has_word("ERR MIS Err", source->name))
        return true;
    at += length + 1;
    HP_CPUSET_FOR_EACH(cpu, &table->cpus) {
        long count;
        if (!take_number(&at, &count) || count < 0)
            return false;
        table->by_cpu[cpu] += (uint64_t)count;
        source->on_hot += hp_cpuset_has(&scan->hot, cpu) ? (uint64_t)count : 0;
    }
    table->source_count++;
    return true;
}

bool hp_priv_parse_interrupts(struct scan *scan, const char *text, struct interrupts *table)
{
    *table = (struct interrupts){0};
    size_t lines = 0;
    for (const char *line = text; line; line = next_line(line))
        lines++;
    if (lines < 2 || lines > MAX_SOURCES || !parse_columns(text, &table->cpus) ||
        any(without(scan->hot, table->cpus)))
        return scan_garbled(scan);

    table->by_cpu = scan_alloc(scan, HP_MAX_CPUS * sizeof *table->by_cpu);
    table->sources = scan_alloc(scan, lines * sizeof *table->sources);
    for (const char *line = next_line(text); line; line = next_line(line))
        if (!table->by_cpu || !table->sources || !parse_source(scan, line, table))
            return scan_garbled(scan);
    return true;
}

bool hp_priv_parse_idle(struct scan *scan, const char *text, int cpu, long *idle)
{
    enum {
        IDLE = 3,
        IOWAIT
    };
    long times[IOWAIT + 1];
    const char *at = scan_field(scan, text, scan_text(scan, "cpu%d", cpu));
    for (int i = 0; i <= IOWAIT; i++)
        if (!at || !take_number(&at, &times[i]))
            return scan_garbled(scan);
    *idle = times[IDLE] + times[IOWAIT];
    return true;
}
