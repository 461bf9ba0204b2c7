#include "common/report.h"
#include "common/cli.h"

#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

json_t *report_counts(const struct report_count *counts)
{
    json_t *object = json_object();
    for (; counts->name; counts++)
        json_object_set_new(object, counts->name,
                            counts->value > INT64_MAX ? json_null()
                                                      : json_integer((json_int_t)counts->value));
    return object;
}

json_t *report_text(const char *text)
{
    json_t *string = json_string(text);
    char *plain = string ? NULL : strdup(text);
    for (char *at = plain; at && *at; at++)
        *at = (char)(*at & 0x80 ? '?' : *at);
    string = plain ? json_string(plain) : string;
    free(plain);
    return string;
}

json_t *report_summary(const struct hp_hist *hist)
{
    struct hp_hist_summary s;
    if (!hp_hist_summarize(hist, &s))
        s.p50 = s.p95 = s.p99 = s.p99_9 = s.max = UINT64_MAX;
    return REPORT_COUNTS({"count", s.count}, {"p50", s.p50}, {"p95", s.p95}, {"p99", s.p99},
                         {"p99.9", s.p99_9}, {"max", s.max});
}

json_t *report_host(void)
{
    char line[256];
    const char *model = "unknown processor";
    FILE *file = fopen("/proc/cpuinfo", "re");
    while (file && fgets(line, sizeof line, file)) {
        if (!strncmp(line, "model name", 10) && strstr(line, ": ")) {
            line[strcspn(line, "\n")] = '\0';
            model = strstr(line, ": ") + 2;
            break;
        }
    }
    if (file)
        fclose(file);
    struct utsname system;
    uname(&system);
    return json_sprintf("%s, %ld CPUs, Linux %s", model, sysconf(_SC_NPROCESSORS_ONLN),
                        system.release);
}

int report_write(json_t *report, const char *path, struct hp_error *err)
{
    FILE *file;
    int rc = output_open(&file, path, err);
    if (!rc) {
        json_dumpf(report, file ? file : stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(15));
        fputc('\n', file ? file : stdout);
    }
    json_decref(report);
    return output_close(file, path, rc, err);
}
