#include "os/cgroup.h"
#include "os/text.h"

#include <stdio.h>
#include <stdlib.h>

/* Copies a word of mountinfo, where a space or a backslash is written as \040 or \134. */
static const char *mount_word(char word[PATH_MAX], const char *line, int index)
{
    const char *at = word_at(line, index);
    size_t length = 0;
    for (; at && !strchr(" \n", *at) && length < PATH_MAX - 1; at++) {
        bool escaped = *at == '\\' && strspn(at + 1, "01234567") >= 3;
        word[length++] = (char)(escaped ? strtol((char[]){at[1], at[2], at[3], 0}, NULL, 8) : *at);
        at += escaped ? 3 : 0;
    }
    word[length] = '\0';
    return word;
}

static bool set_folder(struct hp_priv_cgroup *group, const char *mount, const char *path)
{
    group->mount_length = strlen(mount);
    return snprintf(group->folder, PATH_MAX, "%s%s", mount, strcmp(path, "/") ? path : "") <
           PATH_MAX;
}

static bool find_mount(struct hp_priv_cgroup *group, const char *controller, const char *path,
                       const char *mounts)
{
    char word[PATH_MAX];
    for (const char *line = mounts; line; line = next_line(line)) {
        const char *filesystem = memmem(line, strcspn(line, "\n"), " - ", 3);
        if (strcmp(mount_word(word, filesystem, 1), group->is_v1 ? "cgroup" : "cgroup2") != 0 ||
            (group->is_v1 && !has_word(mount_word(word, filesystem, 3), controller)))
            continue;
        /* A container may have only its own part of the hierarchy mounted. */
        size_t length = strcmp(mount_word(word, line, 3), "/") ? strlen(word) : 0;
        if (!strncmp(path, word, length) && (!path[length] || path[length] == '/'))
            return set_folder(group, mount_word(word, line, 4), path + length);
    }
    return false;
}

bool hp_priv_cgroup_find(struct hp_priv_cgroup *group, const char *controller,
                         const char *membership, const char *mounts)
{
    char path[PATH_MAX] = "", usual[PATH_MAX] = "/sys/fs/cgroup";
    *group = (struct hp_priv_cgroup){.is_v1 = false};
    /* A line is "ID:CONTROLLERS:PATH". Version 2 names none, and has those that version 1 lacks. */
    for (const char *line = membership; line && !group->is_v1; line = next_line(line)) {
        char copy[PATH_MAX], *rest = copy;
        if (snprintf(copy, sizeof copy, "%.*s", (int)strcspn(line, "\n"), line) >= PATH_MAX)
            return false;
        strsep(&rest, ":");
        const char *controllers = strsep(&rest, ":");
        if (!rest || *rest != '/' || (*controllers && !has_word(controllers, controller)))
            continue;
        snprintf(path, sizeof path, "%s", rest);
        if ((group->is_v1 = *controllers))
            snprintf(usual, sizeof usual, "/sys/fs/cgroup/%s", controllers);
    }
    /* A group outside the reader's cgroup namespace has a path that begins with "/..". */
    if (!*path || !strncmp(path, "/..", 3))
        return false;
    return mounts ? find_mount(group, controller, path, mounts) : set_folder(group, usual, path);
}

bool hp_priv_cgroup_to_parent(struct hp_priv_cgroup *group)
{
    char *slash = strrchr(group->folder + group->mount_length, '/');
    if (slash)
        *slash = '\0';
    return slash;
}
