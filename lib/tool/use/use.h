/* A survey of utilisation, saturation and errors.
 *
 * Every resource is examined twice by the same code, an interval apart. survey_gain() remembers a
 * total the first time and gives its change the second, and only the second time's rows are kept.
 * NAN is unknown, and since it fails every comparison, it never makes a suspect.
 */
#ifndef USE_H
#define USE_H

#include "os/text.h"
#include "tool/common/programs.h"

#include <jansson.h>
#include <math.h>

/* Weaker first. A cause outranks what it leads to: a quota fills a ring, and that drops packets. */
enum suspicion {
    NO_SUSPICION,
    SUSPECT_STRAY_LOSS,
    SUSPECT_DISK,
    SUSPECT_NEARLY_FULL,
    SUSPECT_CPU,
    SUSPECT_OWN_ERRORS,
    SUSPECT_THREAD,
    SUSPECT_MEMORY,
    SUSPECT_POOL, /* after a loss, what must be held back can fill one */
    SUSPECT_LINK,
    SUSPECT_UDP,
    SUSPECT_RECEIVE_BUFFER,
    SUSPECT_FULL,
    SUSPECT_QUOTA,
    SUSPECT_HALTED,
};

struct row {
    const char *kind; /* one word */
    char name[128];
    double utilisation; /* 0 to 1 */
    char load[96];      /* what that is of */
    double saturation;  /* the share of the interval that was lost to waiting, or of a queue that is
                           taken */
    char waiting[96];
    double errors; /* within the interval */
    char failures[128];
    enum suspicion suspicion;
    double weight; /* among equal suspicions */
    char why[256];
    const char *fix;
    size_t order;
};

struct survey {
    const char *root; /* holds proc/ and sys/; empty for this host's own */
    double seconds;
    bool second_look;
    int pid; /* the process asked about, or 0 */
    struct programs programs;
    int pids[MAX_PROGRAMS + 1]; /* all that are examined */
    size_t pid_count;
    json_t *totals, *seen, *notes;
    struct row *rows;
    size_t count;
    char **texts;
    size_t text_count;
};

/* survey.c */

/* Lasts until survey_forget(), as do the texts of the next two. */
HP_PRINTF(2, 3) char *survey_text(struct survey *survey, const char *format, ...);

/* A file under the root, or NULL. */
HP_PRINTF(2, 3) char *survey_read(struct survey *survey, const char *path_format, ...);

/* Where a link under the root points, or "". */
HP_PRINTF(2, 3) const char *survey_link(struct survey *survey, const char *path_format, ...);

/* Frees the rows and the texts. */
void survey_forget(struct survey *survey);

HP_PRINTF(3, 4)
double survey_gain(struct survey *survey, double total, const char *key_format, ...);

/* True the first time that it is asked about a key, in each look. */
HP_PRINTF(2, 3) bool survey_is_new(struct survey *survey, const char *key_format, ...);

/* Something that could not be seen, with its fix. Repeats are dropped. */
HP_PRINTF(2, 3) void survey_note(struct survey *survey, const char *format, ...);

/* All unknown, and valid until the next is added. */
HP_PRINTF(3, 4)
struct row *survey_add(struct survey *survey, const char *kind, const char *name_format, ...);

/* Adds a file of PSI to a row's saturation, and returns the share of time in which a task stalled.
 */
double survey_pressure(struct survey *survey, struct row *row, const char *path);

HP_PRINTF(3, 4) void row_load(struct row *row, double utilisation, const char *format, ...);

/* The worst share counts. One below half a percent gets no words. */
void row_wait(struct row *row, double share, const char *what);

/* A count that shows saturation, and is no share of anything. */
void row_queue(struct row *row, double count, const char *what);

void row_fail(struct row *row, double count, const char *what);

/* The strongest counts. */
HP_PRINTF(5, 6)
void row_suspect(struct row *row, enum suspicion suspicion, double weight, const char *fix,
                 const char *why_format, ...);

/* These take NULL for a text, and give NAN for what is not there. */
double number_in(const char *text);
double number_after(const char *text, const char *key); /* that begins a line */
double number_at(const char *text, int word);           /* within the line, from 0 */
double hex_at(const char *text, int word);

struct size_text {
    char text[24];
};
struct size_text size_text(double bytes);

/* The resources. */
void examine_cpus(struct survey *survey);
void examine_memory(struct survey *survey);
void examine_disks(struct survey *survey);
void examine_network(struct survey *survey, int pid); /* 0 for our own namespace */
void examine_cgroups(struct survey *survey, int pid); /* 0 for our own */
void examine_threads(struct survey *survey, int pid);
void examine_program(struct survey *survey, const struct program *program);

/* show.c */
void use_show(struct survey *survey, bool all);
json_t *use_json(struct survey *survey);

#endif
