/* Every file that a check sees comes through here. A saved host can hold anything. */
#include "diag/doctor/exam.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

/* /proc/interrupts takes 17 MiB for 3,000 interrupts on 512 CPUs. */
#define MAX_FILE_BYTES ((size_t)32 << 20)
#define MAX_HELD_BYTES ((size_t)256 << 20)

/* A link out of a saved host would lead to the live one. Returns 0 or an errno. */
static int locate(const struct exam *exam, const char *path, char whole[PATH_MAX])
{
    char joined[PATH_MAX];
    if (snprintf(exam->opts.root ? joined : whole, PATH_MAX, "%s%s", exam->root, path) >= PATH_MAX)
        return ENAMETOOLONG;
    if (!exam->opts.root)
        return 0;
    if (!realpath(joined, whole))
        return errno;
    size_t length = strlen(exam->root);
    return !strncmp(whole, exam->root, length) && whole[length] == '/' ? 0 : EXDEV;
}

static int fill_buffer(struct exam *exam, int fd, size_t *used)
{
    for (;;) {
        if (*used >= MAX_FILE_BYTES || exam->scrap_bytes > MAX_HELD_BYTES)
            return EFBIG;
        if (*used == exam->buffer_bytes) {
            size_t size_bytes = *used ? 2 * *used : 65536;
            char *larger = realloc(exam->buffer, size_bytes);
            exam->out_of_memory |= !larger;
            if (!larger)
                return ENOMEM;
            exam->buffer = larger;
            exam->buffer_bytes = size_bytes;
        }
        ssize_t got = read(fd, exam->buffer + *used, exam->buffer_bytes - *used);
        if (got <= 0)
            return got ? errno : 0;
        /* Some kernels end a file in /sys with a NUL after its last line. */
        const char *fresh = exam->buffer + *used;
        got -= got > 1 && !fresh[got - 1] && fresh[got - 2] == '\n';
        if (memchr(fresh, '\0', (size_t)got))
            return EILSEQ;
        *used += (size_t)got;
    }
}

static int load(struct exam *exam, const char *path, const char **text)
{
    char whole[PATH_MAX];
    struct stat status;
    int code = locate(exam, path, whole);
    if (code)
        return code;
    if (stat(whole, &status))
        return errno;
    if (!S_ISREG(status.st_mode))
        return EILSEQ;
    int fd = open(whole, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return errno;

    size_t used = 0;
    code = fill_buffer(exam, fd, &used);
    close(fd);
    while (used && isspace((unsigned char)exam->buffer[used - 1]))
        used--;
    if (!code)
        *text = exam_text(exam, "%.*s", (int)used, used ? exam->buffer : "");
    return code;
}

static void explain(struct exam *exam, int code)
{
    char reason[96];
    const char *name = exam->last_read;
    exam->verdict.forbidden |= code == EACCES || code == EPERM;
    if (code == ENOENT)
        exam_gap(exam, "there is no %s", name);
    else if (code == EILSEQ)
        exam_gap(exam, "%s is not text", name);
    else if (code == EXDEV)
        exam_gap(exam, "%s leads out of the saved host", name);
    else if (code == EFBIG)
        exam_gap(exam, "%s is too large: the limit is %zu MiB", name, MAX_FILE_BYTES >> 20);
    else
        exam_gap(exam, "%s: %s", name, strerror_r(code, reason, sizeof reason));
}

static int look_up(struct exam *exam, const char *path, const char **text)
{
    if (exam->opts.root)
        return exam->has_samples || is(path, SAMPLED "/format") ? load(exam, path, text) : ENOENT;
    for (const struct sample *sample = exam->samples; sample; sample = sample->next) {
        if (is(sample->path, path)) {
            snprintf(exam->last_read, sizeof exam->last_read, "%s", sample->source);
            *text = sample->text;
            return sample->code;
        }
    }
    snprintf(exam->last_read, sizeof exam->last_read, "observation of the host");
    return ENOENT;
}

HP_PRINTF(3, 0)
static const char *fetch(struct exam *exam, bool needed, const char *path_format, va_list args)
{
    char path[PATH_MAX];
    const char *text = NULL;
    bool fits = vsnprintf(path, sizeof path, path_format, args) < (int)sizeof path;
    snprintf(exam->last_read, sizeof exam->last_read, "%.255s", path);
    int code = !fits                                         ? ENAMETOOLONG
               : !strncmp(path, SAMPLED "/", sizeof SAMPLED) ? look_up(exam, path, &text)
                                                             : load(exam, path, &text);
    if (code && (needed || (code != ENOENT && code != ESRCH)))
        explain(exam, code);
    return text;
}

const char *exam_read(struct exam *exam, const char *path_format, ...)
{
    va_list args;
    va_start(args, path_format);
    const char *text = fetch(exam, true, path_format, args);
    va_end(args);
    return text;
}

const char *exam_peek(struct exam *exam, const char *path_format, ...)
{
    va_list args;
    va_start(args, path_format);
    const char *text = fetch(exam, false, path_format, args);
    va_end(args);
    return text;
}

const char *const *exam_folder(struct exam *exam, const char *path, const char *prefix)
{
    static const char *const none[] = {NULL};
    char whole[PATH_MAX];
    struct dirent **entries;
    int count = locate(exam, path, whole) ? -1 : scandir(whole, &entries, NULL, versionsort);
    if (count < 0)
        return none;

    const char **names = exam_alloc(exam, ((size_t)count + 1) * sizeof *names);
    for (int i = 0, kept = 0; i < count; i++) {
        const char *name = entries[i]->d_name;
        if (names && is_plain_name(name) && !strncmp(name, prefix, strlen(prefix)))
            names[kept++] = exam_text(exam, "%s", name);
        free(entries[i]);
    }
    free(entries);
    return names ? names : none;
}
