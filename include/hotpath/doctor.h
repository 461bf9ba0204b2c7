/* Checks whether a host is fit for hot threads, and says how to make it so. It changes nothing.
 * Link hotpath::diag.
 *
 * Threads: any. Call it before the hot threads start: the kernel answers some of its reads by
 * interrupting the CPU concerned.
 * Lifetime: a check and its texts last until the callback returns.
 */
#ifndef HP_DOCTOR_H
#define HP_DOCTOR_H

#include <hotpath/cpuset.h>

HP_BEGIN_DECLS

enum hp_check_status {
    HP_CHECK_UNKNOWN, /* something that it needs is missing, forbidden or garbled */
    HP_CHECK_OK,
    HP_CHECK_WARN,           /* this can cost latency or packets */
    HP_CHECK_FAIL,           /* this stops the program */
    HP_CHECK_NOT_APPLICABLE, /* or reported without a grade, where no value is right for all */
};

/* No text is NULL, and all are one line of printable ASCII. Only the id is meant for programs. */
struct hp_check {
    const char *id; /* such as "isolation"; ids get added, and never change */
    enum hp_check_status status;
    const char *found;
    const char *why;
    const char *fix;   /* for an unknown, how to find out; empty if there is nothing to do */
    bool needs_reboot; /* to apply the fix */
    bool bounces_link; /* on most NICs */
};

struct hp_doctor_opts {
    /* NULL: the isolated cores, or else up to two as hp_placement_propose() picks them. The check
     * "cpus" says which.
     */
    const struct hp_cpuset *hot;
    const char *iface; /* the feed's; NULL: the NIC's checks do not apply */
    const char *root;  /* a saved host to read, with nothing taken from this one */

    /* Takes a second to count interrupts and firmware stalls, which are otherwise unknown.
     * Meanwhile a thread of the lowest priority spins on each hot CPU that was idle.
     */
    bool observe;

    /* What the program will ask for: less is a failure. 0: warn below 64 MiB, or 20 groups. */
    size_t locked_bytes;
    size_t huge_pages_bytes;
    size_t receive_buffer_bytes;
    size_t group_count; /* joined on one socket */
};

/* Cold. Calls each(check, context) once for every check, in a fixed order. opts and err may be
 * NULL. Returns 0 whatever the checks say, or:
 *   -EINVAL  each is NULL, opts.hot is empty, or opts.iface is no interface name
 *   -ENODEV  there is no such interface
 *   -EPROTO  opts.root was saved by a newer version
 *   -errno   opts.root is no folder, or memory ran out
 */
HP_MUST_USE int hp_doctor_run(void (*each)(const struct hp_check *, void *), void *context,
                              const struct hp_doctor_opts *opts, struct hp_error *err);

/* Cold. "ok", "warn", "fail", "unknown" or "n/a". */
const char *hp_check_status_name(enum hp_check_status status);

HP_END_DECLS

#endif
