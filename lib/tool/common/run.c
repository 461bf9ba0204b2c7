#include "tool/common/run.h"
#include "tool/common/lists.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

const char *const outcome_names[] = {"completed", "rejected", "timed_out", "error"};

static size_t stem_length(const char *name, const char *ending)
{
    size_t length = strlen(name);
    bool ends = length >= strlen(ending) && !strcmp(name + length - strlen(ending), ending);
    return ends ? length - strlen(ending) : SIZE_MAX;
}

char **list_folder(const char *path, const char *ending)
{
    struct dirent **entries = NULL;
    int found = scandir(path, &entries, NULL, versionsort);
    size_t count = found > 0 ? (size_t)found : 0;
    char **names = allocated(calloc(count + 1, sizeof *names + NAME_MAX + 1));
    char *text = (char *)(names + count + 1);
    for (size_t i = 0, kept = 0; i < count; i++) {
        const char *name = entries[i]->d_name;
        if (*name != '.' && stem_length(name, ending) != SIZE_MAX)
            text = stpcpy(names[kept++] = text, name) + 1;
        free(entries[i]);
    }
    free(entries);
    return names;
}

static int refuse_size(const char *path, struct hp_error *err)
{
    return hp_error_set(err, -EFBIG, HP_CAUSE_FORMAT,
                        "`hotpath export` streams a trace of any size",
                        "%s has more than %d records", path, MAX_RECORDS);
}

/* A damaged record is counted and passed over, so that it costs none of the others. */
static int load_trace(struct trace *trace, const char *path, struct hp_error *err)
{
    struct hp_trace_reader reader;
    struct hp_trace_record record, before = {0};
    struct stat status;
    trace->name = allocated(strndup(basename(path), stem_length(basename(path), ".trace")));
    int rc = hp_trace_reader_open(&reader, path, err);
    if (rc)
        return rc;
    trace->marks = reader.marks;
    if (!stat(path, &status) && status.st_size / (40 + 8 * reader.marks.count) > MAX_RECORDS)
        rc = refuse_size(path, err);
    while (rc >= 0 && (rc = hp_trace_reader_next(&reader, &record, err))) {
        if (rc == -EPROTO) {
            trace->damaged++;
            rc = 0;
        } else if (rc > 0 && trace->count == MAX_RECORDS) {
            rc = refuse_size(path, err);
        } else if (rc > 0) {
            bool same_life =
                record.generation == before.generation && record.dropped >= before.dropped;
            trace->dropped += record.dropped - (same_life ? before.dropped : 0);
            trace->outcomes[record.outcome]++;
            APPEND(trace->records, trace->count, before = record);
        }
    }
    trace->cut = reader.cut;
    hp_trace_reader_close(&reader);
    return rc;
}

static int by_start(const void *a, const void *b)
{
    return COMPARE(((const struct reaching_event *)a)->event.start_ns,
                   ((const struct reaching_event *)b)->event.start_ns);
}

static int load_events(struct recording *recording, const char *path, struct hp_error *err)
{
    struct hp_recorder_reader reader;
    struct reaching_event item = {0};
    int rc = hp_recorder_reader_open(&reader, path, err);
    if (rc)
        return rc;
    *recording =
        (struct recording){.exists = true, .recorded = reader.recorded, .long_ns = reader.long_ns};
    for (size_t count = 0; rc >= 0 && (rc = hp_recorder_reader_next(&reader, &item.event, err));
         count++) {
        if (count == MAX_RECORDS) {
            rc = refuse_size(path, err);
        } else if (rc == -EPROTO) {
            recording->damaged++;
            rc = 0;
        } else if (rc > 0) {
            struct events *events = &recording->kinds[item.event.kind];
            APPEND(events->items, events->count, item);
        }
    }
    hp_recorder_reader_close(&reader);

    for (struct events *events = recording->kinds; events < recording->kinds + EVENT_KINDS;
         events++) {
        if (events->count)
            qsort(events->items, events->count, sizeof item, by_start);
        uint64_t reach_ns = 0;
        for (size_t i = 0; i < events->count; i++) {
            reach_ns = MAX(reach_ns, events->items[i].event.end_ns);
            events->items[i].reach_ns = reach_ns;
        }
    }
    return rc;
}

static int add_trace(struct run *run, const char *path, const struct trace **recorded,
                     struct hp_error *err)
{
    char events[PATH_MAX + 8];
    if (run->trace_count == MAX_TRACES)
        return hp_error_set(err, -EFBIG, HP_CAUSE_ARGUMENT, "name the files one by one",
                            "%s is in a folder of more than %d traces", path, MAX_TRACES);
    struct trace *trace = &run->traces[run->trace_count++];
    int rc = load_trace(trace, path, err);
    snprintf(events, sizeof events, "%.*s.events", (int)MIN(stem_length(path, ".trace"), PATH_MAX),
             path);
    if (rc || *recorded || access(events, F_OK))
        return rc;
    *recorded = trace;
    return load_events(&run->recording, events, err);
}

static int load_summary(struct run *run, const char *folder, struct hp_error *err)
{
    char path[PATH_MAX];
    json_error_t problem;
    snprintf(path, sizeof path, "%s/run.json", folder);
    if (access(path, F_OK) || (run->summary = json_load_file(path, 0, &problem)))
        return 0;
    return hp_error_set(err, -EPROTO, HP_CAUSE_FORMAT, NULL, "cannot read %s: line %d: %s", path,
                        problem.line, problem.text);
}

int run_load(struct run *run, const char *path, struct hp_error *err)
{
    const struct trace *recorded = NULL;
    struct stat status;
    *run = (struct run){0};
    bool is_folder = !stat(path, &status) && S_ISDIR(status.st_mode);
    int rc = is_folder ? load_summary(run, path, err) : add_trace(run, path, &recorded, err);
    char **names = list_folder(path, ".trace");
    for (char **name = names; !rc && *name; name++) {
        char file[PATH_MAX];
        snprintf(file, sizeof file, "%s/%s", path, *name);
        rc = add_trace(run, file, &recorded, err);
    }
    free(names);
    if (!rc && !run->trace_count)
        rc = hp_error_set(err, -ENOENT, HP_CAUSE_NOT_FOUND, "hp_trace_save() writes one",
                          "%s has no file named *.trace", path);
    if (!rc)
        run_join(run, recorded);
    return rc;
}

bool is_closed_loop(const struct run *run)
{
    return json_object_get(run->summary, "window_wait");
}

void run_free(struct run *run)
{
    for (size_t i = 0; i < run->trace_count; i++) {
        free(run->traces[i].name);
        free(run->traces[i].records);
    }
    for (int kind = 0; kind < EVENT_KINDS; kind++)
        free(run->recording.kinds[kind].items);
    free(run->requests);
    json_decref(run->summary);
}
