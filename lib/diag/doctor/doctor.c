#include "base/fail.h"
#include "diag/doctor/exam.h"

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

static const char *printable(struct exam *exam, const char *text)
{
    char *copy = text ? exam_alloc(exam, strlen(text) + 1) : NULL;
    for (size_t i = 0; copy && text[i]; i++)
        copy[i] = (char)(text[i] >= ' ' && text[i] <= '~' ? text[i] : '?');
    return copy ? copy : "";
}

/* Returns how to find out, should the check stay unknown. */
static const char *attempt(struct exam *exam, const struct probe *probe)
{
    if (probe->depends & ON_IFACE && !exam->opts.iface) {
        exam_found(exam, "no interface was named");
        exam_ungraded(exam);
    } else if ((probe->depends & ON_DEVICE) == ON_DEVICE && !exam->port_dir) {
        exam_gap(exam, "/sys shows another network namespace");
        return "enter the namespace with `ip netns exec`";
    } else if (probe->depends & ON_CPUS && !any(exam->hot)) {
        exam_gap(exam, "the hot CPUs are not known");
    } else {
        probe->run(exam);
        return exam->verdict.forbidden ? "run as root" : probe->if_unknown;
    }
    return NULL;
}

static struct hp_check examine(struct exam *exam, const struct probe *probe)
{
    struct verdict *verdict = &exam->verdict;
    *verdict = (struct verdict){.status = HP_CHECK_OK};
    const char *if_unknown = attempt(exam, probe);
    if (verdict->gap) {
        exam_found(exam, "%s", verdict->gap);
        if (verdict->status != HP_CHECK_WARN && verdict->status != HP_CHECK_FAIL)
            *verdict = (struct verdict){.found = verdict->found, .fix = if_unknown};
    }
    return (struct hp_check){
        .id = probe->id,
        .status = verdict->status,
        .found = printable(exam, verdict->found),
        .why = probe->why,
        .fix = printable(exam, verdict->fix),
        .needs_reboot = verdict->needs_reboot,
        .bounces_link = verdict->bounces_link,
    };
}

static void run_all(struct exam *exam, void (*each)(const struct hp_check *, void *), void *context)
{
    hp_priv_read_tasks(exam);
    if (!exam->opts.root) {
        hp_priv_sample_nic(exam);
        hp_priv_sample_host(exam);
    }
    const struct scrap *lasting = exam->scraps;
    for (size_t i = 0; i < sizeof topics / sizeof(const struct probe *); i++) {
        for (const struct probe *probe = topics[i]; probe->id; probe++) {
            struct hp_check check = examine(exam, probe);
            if (exam->out_of_memory)
                return;
            each(&check, context);
            exam_release(exam, lasting);
        }
    }
}

int hp_doctor_run(void (*each)(const struct hp_check *, void *), void *context,
                  const struct hp_doctor_opts *opts, struct hp_error *err)
{
    if (!each)
        return hp_priv_invalid(err, "the callback for the checks is NULL");
    struct exam *exam = calloc(1, sizeof *exam);
    if (!exam)
        return hp_priv_system(err, ENOMEM, "cannot check the host");
    if (opts)
        exam->opts = *opts;

    int rc = hp_priv_survey(exam, err);
    if (!rc)
        run_all(exam, each, context);
    if (!rc && exam->out_of_memory)
        rc = hp_priv_system(err, ENOMEM, "cannot check the host");
    exam_release(exam, NULL);
    hp_topology_destroy(&exam->topology);
    free(exam->tasks);
    free(exam->buffer);
    free(exam);
    return rc;
}
