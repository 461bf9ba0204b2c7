#include "runtime/journal/place.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

bool hp_priv_journal_locate(int fd, char path[PATH_MAX])
{
    static const char deleted[] = " (deleted)";
    char link[32], found[PATH_MAX + sizeof deleted] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    ssize_t length = readlink(link, found, sizeof found - 1);
    snprintf(path, PATH_MAX, "%.*s", PATH_MAX - 1, found);
    /* NFS removes an open file by giving it a name that begins with .nfs until it is closed. */
    return strncmp(basename(found), ".nfs", 4) != 0 &&
           (length < (ssize_t)strlen(deleted) ||
            strcmp(found + length - strlen(deleted), deleted) != 0);
}

bool hp_priv_journal_follow_folder(int fd, const char *old_path, char path[PATH_MAX])
{
    const char *name = basename(old_path);
    snprintf(path, PATH_MAX, "%.*s", (int)(name - old_path), old_path);
    if (!access(path, F_OK) || errno != ENOENT || !hp_priv_journal_locate(fd, path) || !*path)
        return false;
    char *end = basename(path);
    snprintf(end, PATH_MAX - (size_t)(end - path), "%s", name);
    return true;
}
