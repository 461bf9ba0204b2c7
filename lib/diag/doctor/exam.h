/* What the checks share: the host, a way to read it, and the verdict being formed.
 *
 * A check reads files, notes what it found, and warns or fails. Whatever it could not read or
 * parse leaves a gap, and a check with a gap is never ok. Parsers take the NULL of a failed read.
 *
 * What no file holds (ioctls, registers, change over time) is under SAMPLED. A saved host has
 * real files there; for the live one, sample.c and ethtool.c make the same texts in memory.
 */
#ifndef HP_LIB_DOCTOR_EXAM_H
#define HP_LIB_DOCTOR_EXAM_H

#include <hotpath/doctor.h>
#include <hotpath/topology.h>

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#define CPU_DIR "/sys/devices/system/cpu"
#define NET_DIR "/sys/class/net"
#define SAMPLED "/sampled"
#define BEFORE SAMPLED "/before"
#define AFTER SAMPLED "/after"

#define USUAL_NEED_BYTES (UINT64_C(64) << 20)

struct task {
    long id, process;
    int cpu; /* where it last ran */
    bool realtime;
    char name[16];
};

struct sample {
    struct sample *next;
    const char *path;
    const char *source; /* for messages */
    const char *text;
    int code; /* the errno, without a text */
};

struct verdict {
    enum hp_check_status status;
    const char *found, *fix;
    const char *gap;
    bool forbidden, needs_reboot, bounces_link;
};

struct exam {
    struct hp_doctor_opts opts;
    char root[PATH_MAX]; /* resolved, with no slash at its end */
    bool has_samples;
    struct sample *samples;

    struct hp_topology topology; /* empty if unreadable */
    struct hp_cpuset online;     /* if unknown, every CPU that there could be */
    struct hp_cpuset isolated, hot;
    struct hp_cpuset housekeeping; /* empty if the online ones are unknown */
    int first_cpu;
    struct hp_cpuset reserved; /* to be isolated: the hot cores whole, and what is already */
    const char *how_chosen;

    const char *port;     /* opts.iface, or the one device below it */
    const char *port_dir; /* NULL if /sys shows another network namespace */
    int nic_node;

    struct task *tasks; /* the threads of user space */
    size_t task_count;
    bool sees_all_tasks;

    struct verdict verdict;
    char last_read[256];
    struct scrap *scraps;
    size_t scrap_bytes;
    char *buffer;
    size_t buffer_bytes;
    bool out_of_memory;
};

enum {
    ON_CPUS = 1,
    ON_IFACE = 2,
    ON_DEVICE = 4 | ON_IFACE
};

/* A table ends with an entry that has no id. */
struct probe {
    const char *id;
    void (*run)(struct exam *);
    unsigned depends;
    const char *why;
    const char *if_unknown;
};

extern const struct probe hp_priv_probes_cpu[], hp_priv_probes_power[], hp_priv_probes_kernel[],
    hp_priv_probes_irq[], hp_priv_probes_tasks[], hp_priv_probes_cgroup[], hp_priv_probes_noise[],
    hp_priv_probes_memory[], hp_priv_probes_network[], hp_priv_probes_nic[];

/* Short names for the checks, whose symbols must still have the library's prefix. */
#define exam_alloc hp_priv_exam_alloc
#define exam_release hp_priv_exam_release
#define exam_text hp_priv_exam_text
#define exam_list hp_priv_exam_list
#define exam_hex hp_priv_exam_hex
#define exam_found hp_priv_exam_found
#define exam_flag hp_priv_exam_flag
#define exam_boot_with hp_priv_exam_boot_with
#define exam_gap hp_priv_exam_gap
#define exam_ungraded hp_priv_exam_ungraded
#define exam_read hp_priv_exam_read
#define exam_peek hp_priv_exam_peek
#define exam_folder hp_priv_exam_folder
#define exam_number hp_priv_exam_number
#define exam_first_number hp_priv_exam_first_number
#define exam_cpus hp_priv_exam_cpus
#define exam_mask hp_priv_exam_mask
#define exam_field hp_priv_exam_field
#define exam_choice hp_priv_exam_choice
#define exam_boot_value hp_priv_exam_boot_value
#define exam_sysctl hp_priv_exam_sysctl
#define exam_is_intel hp_priv_exam_is_intel
#define has_word hp_priv_has_word
#define is_plain_name hp_priv_is_plain_name

/* exam.c. Memory is zeroed, and lasts until the check ends. Without any, a text is empty. */

void *exam_alloc(struct exam *exam, size_t size_bytes);
void exam_release(struct exam *exam, const struct scrap *back_to);
HP_PRINTF(2, 3) const char *exam_text(struct exam *exam, const char *format, ...);
const char *exam_list(struct exam *exam, struct hp_cpuset cpus); /* "none" if empty */
const char *exam_hex(struct exam *exam, struct hp_cpuset cpus);

/* Each adds to what was said before. */
HP_PRINTF(2, 3) void exam_found(struct exam *exam, const char *format, ...);
HP_PRINTF(3, 4) void exam_flag(struct exam *exam, bool fatal, const char *fix_format, ...);
#define exam_warn(exam, ...) exam_flag(exam, false, __VA_ARGS__)
#define exam_fail(exam, ...) exam_flag(exam, true, __VA_ARGS__)
void exam_boot_with(struct exam *exam, const char *parameter, const char *value);
void exam_ungraded(struct exam *exam);
HP_PRINTF(2, 3) void exam_gap(struct exam *exam, const char *format, ...);

/* Blames the file that was read last, and returns false. */
static inline bool exam_garbled(struct exam *exam)
{
    exam_gap(exam, "cannot understand %s", exam->last_read);
    return false;
}

/* read.c */

/* The text without its trailing space, or NULL. To exam_peek(), an absent file is no gap. */
HP_PRINTF(2, 3) const char *exam_read(struct exam *exam, const char *path_format, ...);
HP_PRINTF(2, 3) const char *exam_peek(struct exam *exam, const char *path_format, ...);

/* The names that begin with prefix, in natural order and with NULL after the last. */
const char *const *exam_folder(struct exam *exam, const char *path, const char *prefix);

/* parse.c */

bool exam_number(struct exam *exam, const char *text, long *number);
bool exam_first_number(struct exam *exam, const char *text, long *number);
bool exam_cpus(struct exam *exam, const char *text, struct hp_cpuset *cpus);
bool exam_mask(struct exam *exam, const char *text, struct hp_cpuset *cpus);

/* The rest of the first line that begins with key, after any blanks and colon. NULL is no gap. */
const char *exam_field(struct exam *exam, const char *text, const char *key);

/* Of "always [madvise] never", the word in brackets. */
const char *exam_choice(struct exam *exam, const char *text);

/* The value that the kernel's command line gives last to a parameter, or NULL. */
const char *exam_boot_value(struct exam *exam, const char *parameter);

/* Notes a sysctl, and unless it is from least to most, warns that it should be best. */
void exam_sysctl(struct exam *exam, const char *name, long least, long most, long best);

/* If it is known not to be, the check does not apply. */
bool exam_is_intel(struct exam *exam);

/* Words are parted by blanks or commas. */
bool has_word(const char *text, const char *word);

/* Whether it can stand unquoted in a path and in a command. */
bool is_plain_name(const char *name);

struct interrupts {
    struct hp_cpuset cpus;
    uint64_t *by_cpu; /* HP_MAX_CPUS totals */
    size_t source_count;
    struct interrupt_source {
        char name[16]; /* "LOC" or "24" */
        uint64_t on_hot;
    } * sources;
};
bool hp_priv_parse_interrupts(struct exam *exam, const char *text, struct interrupts *table);

/* From /proc/stat, in hundredths of a second. */
bool hp_priv_parse_idle(struct exam *exam, const char *text, int cpu, long *idle);

/* What one topic knows and another needs. */

int hp_priv_survey(struct exam *exam, struct hp_error *err);
void hp_priv_read_tasks(struct exam *exam);
void hp_priv_sample_host(struct exam *exam);
void hp_priv_sample_nic(struct exam *exam);
void hp_priv_add_sample(struct exam *exam, struct sample sample);
struct hp_cpuset hp_priv_isolated_partition(struct exam *exam);
bool hp_priv_read_capabilities(struct exam *exam, uint64_t *effective);

/* The folder of the port's PCI function. */
const char *hp_priv_pci_dir(struct exam *exam);

/* The CPUs that take the NIC's interrupts. */
struct hp_cpuset hp_priv_nic_irq_cpus(struct exam *exam);

static inline const char *next_line(const char *text)
{
    const char *end = strchr(text, '\n');
    return end ? end + 1 : NULL;
}

static inline bool is(const char *text, const char *wanted)
{
    return text && !strcmp(text, wanted);
}

static inline bool any(struct hp_cpuset cpus)
{
    return hp_cpuset_next(&cpus, -1) >= 0;
}

static inline struct hp_cpuset either(struct hp_cpuset a, struct hp_cpuset b)
{
    for (size_t i = 0; i < HP_MAX_CPUS / 64; i++)
        a.words[i] |= b.words[i];
    return a;
}

static inline struct hp_cpuset without(struct hp_cpuset a, struct hp_cpuset b)
{
    for (size_t i = 0; i < HP_MAX_CPUS / 64; i++)
        a.words[i] &= ~b.words[i];
    return a;
}

static inline struct hp_cpuset both(struct hp_cpuset a, struct hp_cpuset b)
{
    return without(a, without(a, b));
}

/* Leaves a gap if not. */
static inline bool has_layout(struct exam *exam)
{
    if (exam->topology.cpu_count)
        return true;
    exam_read(exam, CPU_DIR "/online");
    exam_gap(exam, "cannot read the layout of the CPUs and nodes");
    return false;
}

/* For a fix, which leaves a blank to fill in where they are unknown. */
static inline const char *housekeeping_list(struct exam *exam)
{
    return any(exam->housekeeping) ? exam_list(exam, exam->housekeeping) : "OTHER_CPUS";
}

static inline const char *housekeeping_mask(struct exam *exam)
{
    return any(exam->housekeeping) ? exam_hex(exam, exam->housekeeping) : "MASK_OF_OTHER_CPUS";
}

#endif
