/* Every file that a check sees comes through here. A saved host can hold anything. */
#include "diag/doctor/scan.h"
#include "os/os.h"

#include <dirent.h>
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

#define MAX_HELD_BYTES ((size_t)256 << 20)

/* A link out of a saved host would lead to the live one. Returns 0 or an errno. */
static int locate(const struct scan *scan, const char *path, char whole[PATH_MAX])
{
    char joined[PATH_MAX];
    if (snprintf(scan->opts.root ? joined : whole, PATH_MAX, "%s%s", scan->root, path) >= PATH_MAX)
        return ENAMETOOLONG;
    if (!scan->opts.root)
        return 0;
    if (!realpath(joined, whole))
        return errno;
    size_t length = strlen(scan->root);
    return !strncmp(whole, scan->root, length) && whole[length] == '/' ? 0 : EXDEV;
}

static int load(struct scan *scan, const char *path, const char **text)
{
    char whole[PATH_MAX], *bytes = NULL;
    int code = scan->held_bytes > MAX_HELD_BYTES ? EFBIG : locate(scan, path, whole);
    if (!code && !(code = -hp_priv_read_file(&bytes, HP_PRIV_MAX_FILE_BYTES, whole)))
        *text = scan_text(scan, "%s", bytes);
    scan->out_of_memory |= code == ENOMEM;
    free(bytes);
    return code;
}

static void explain(struct scan *scan, int code)
{
    char reason[96];
    const char *name = scan->last_read;
    scan->verdict.forbidden |= code == EACCES || code == EPERM;
    if (code == ENOENT)
        scan_gap(scan, "there is no %s", name);
    else if (code == EILSEQ)
        scan_gap(scan, "%s is not text", name);
    else if (code == EXDEV)
        scan_gap(scan, "%s leads out of the saved host", name);
    else if (code == EFBIG)
        scan_gap(scan, "%s is too large: the limit is %zu MiB", name, HP_PRIV_MAX_FILE_BYTES >> 20);
    else
        scan_gap(scan, "%s: %s", name, strerror_r(code, reason, sizeof reason));
}

static int look_up(struct scan *scan, const char *path, const char **text)
{
    if (scan->opts.root)
        return scan->has_samples || is(path, SAMPLED "/format") ? load(scan, path, text) : ENOENT;
    for (const struct sample *sample = scan->samples; sample; sample = sample->next) {
        if (is(sample->path, path)) {
            snprintf(scan->last_read, sizeof scan->last_read, "%s", sample->source);
            *text = sample->text;
            return sample->code;
        }
    }
    snprintf(scan->last_read, sizeof scan->last_read, "observation of the host");
    return ENOENT;
}

HP_PRINTF(3, 0)
static const char *fetch(struct scan *scan, bool needed, const char *path_format, va_list args)
{
    char path[PATH_MAX];
    const char *text = NULL;
    bool fits = vsnprintf(path, sizeof path, path_format, args) < (int)sizeof path;
    snprintf(scan->last_read, sizeof scan->last_read, "%.255s", path);
    int code = !fits                                         ? ENAMETOOLONG
               : !strncmp(path, SAMPLED "/", sizeof SAMPLED) ? look_up(scan, path, &text)
                                                             : load(scan, path, &text);
    if (code && (needed || (code != ENOENT && code != ESRCH)))
        explain(scan, code);
    return text;
}

const char *scan_read(struct scan *scan, const char *path_format, ...)
{
    va_list args;
    va_start(args, path_format);
    const char *text = fetch(scan, true, path_format, args);
    va_end(args);
    return text;
}

const char *scan_peek(struct scan *scan, const char *path_format, ...)
{
    va_list args;
    va_start(args, path_format);
    const char *text = fetch(scan, false, path_format, args);
    va_end(args);
    return text;
}

bool is_plain_name(const char *name)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.-+@";
    return *name && *name != '.' && *name != '-' && !name[strspn(name, plain)];
}

const char *const *scan_folder(struct scan *scan, const char *path, const char *prefix)
{
    static const char *const none[] = {NULL};
    char whole[PATH_MAX];
    struct dirent **entries;
    int count = locate(scan, path, whole) ? -1 : scandir(whole, &entries, NULL, versionsort);
    if (count < 0)
        return none;

    const char **names = scan_alloc(scan, ((size_t)count + 1) * sizeof *names);
    for (int i = 0, kept = 0; i < count; i++) {
        const char *name = entries[i]->d_name;
        if (names && is_plain_name(name) && !strncmp(name, prefix, strlen(prefix)))
            names[kept++] = scan_text(scan, "%s", name);
        free(entries[i]);
    }
    free(entries);
    return names ? names : none;
}
