#include "base/fail.h"
#include "diag/doctor/scan.h"

static const struct probe *const topics[] = {
    hp_priv_probes_cpu,     hp_priv_probes_power,  hp_priv_probes_irq,   hp_priv_probes_kernel,
    hp_priv_probes_tasks,   hp_priv_probes_cgroup, hp_priv_probes_noise, hp_priv_probes_memory,
    hp_priv_probes_network, hp_priv_probes_nic,
};

const char *hp_check_status_name(enum hp_check_status status)
{
    static const char *const names[] = {"unknown", "ok", "warn", "fail", "n/a"};
    return names[(unsigned)status <= HP_CHECK_NOT_APPLICABLE ? status : HP_CHECK_UNKNOWN];
}

static const char *printable(struct scan *scan, const char *text)
{
    char *copy = text ? scan_alloc(scan, strlen(text) + 1) : NULL;
    for (size_t i = 0; copy && text[i]; i++)
        copy[i] = (char)(text[i] >= ' ' && text[i] <= '~' ? text[i] : '?');
    return copy ? copy : "";
}

/* Runs a check, and returns the advice to give if its status is unknown. */
static const char *attempt(struct scan *scan, const struct probe *probe)
{
    if (probe->depends & ON_IFACE && !scan->opts.iface) {
        scan_found(scan, "no interface was named");
        scan_ungraded(scan);
    } else if ((probe->depends & ON_DEVICE) == ON_DEVICE && !scan->port_dir) {
        scan_gap(scan, "/sys shows another network namespace");
        return "enter the namespace with `ip netns exec`";
    } else if (probe->depends & ON_CPUS && !any(scan->hot)) {
        scan_gap(scan, "the hot CPUs are not known");
    } else {
        probe->run(scan);
        return scan->verdict.forbidden ? "run as root" : probe->if_unknown;
    }
    return NULL;
}

static struct hp_check examine(struct scan *scan, const struct probe *probe)
{
    struct verdict *verdict = &scan->verdict;
    *verdict = (struct verdict){.status = HP_CHECK_OK};
    const char *if_unknown = attempt(scan, probe);
    if (verdict->gap) {
        scan_found(scan, "%s", verdict->gap);
        if (verdict->status != HP_CHECK_WARN && verdict->status != HP_CHECK_FAIL)
            *verdict = (struct verdict){.found = verdict->found, .fix = if_unknown};
    }
    return (struct hp_check){
        .id = probe->id,
        .status = verdict->status,
        .found = printable(scan, verdict->found),
        .why = probe->why,
        .fix = printable(scan, verdict->fix),
        .needs_reboot = verdict->needs_reboot,
        .bounces_link = verdict->bounces_link,
    };
}

static void run_all(struct scan *scan, void (*each)(const struct hp_check *, void *), void *context)
{
    hp_priv_read_tasks(scan);
    if (!scan->opts.root) {
        hp_priv_sample_nic(scan);
        hp_priv_sample_host(scan);
    }
    const struct allocation *lasting = scan->allocations;
    for (size_t i = 0; i < sizeof topics / sizeof(const struct probe *); i++) {
        for (const struct probe *probe = topics[i]; probe->id; probe++) {
            struct hp_check check = examine(scan, probe);
            if (scan->out_of_memory)
                return;
            each(&check, context);
            scan_release(scan, lasting);
        }
    }
}

int hp_doctor_run(void (*each)(const struct hp_check *, void *), void *context,
                  const struct hp_doctor_opts *opts, struct hp_error *err)
{
    if (!each)
        return hp_priv_invalid(err, "the callback for the checks is NULL");
    struct scan *scan = calloc(1, sizeof *scan);
    if (!scan)
        return hp_priv_system(err, ENOMEM, "cannot check the host");
    if (opts)
        scan->opts = *opts;

    int rc = hp_priv_survey(scan, err);
    if (!rc)
        run_all(scan, each, context);
    if (!rc && scan->out_of_memory)
        rc = hp_priv_system(err, ENOMEM, "cannot check the host");
    scan_release(scan, NULL);
    hp_topology_destroy(&scan->topology);
    free(scan->tasks);
    free(scan);
    return rc;
}
