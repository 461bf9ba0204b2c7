#include "os/os.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

HP_PRINTF(3, 0)
static int read_text(char *text, size_t size_bytes, const char *path_format, va_list args)
{
    char path[PATH_MAX];
    text[0] = '\0';
    if (vsnprintf(path, sizeof path, path_format, args) >= (int)sizeof path)
        return -ENAMETOOLONG;
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return -errno;

    size_t used = 0;
    ssize_t got = 0;
    while (used < size_bytes && (got = read(fd, text + used, size_bytes - used)) > 0)
        used += (size_t)got;
    int rc = got < 0 ? -errno : 0;
    close(fd);
    if (rc || used == size_bytes) {
        text[0] = '\0';
        return rc ? rc : -EFBIG;
    }
    while (used && isspace((unsigned char)text[used - 1]))
        used--;
    text[used] = '\0';
    return 0;
}

int hp_priv_read_text(char *text, size_t size_bytes, const char *path_format, ...)
{
    va_list args;
    va_start(args, path_format);
    int rc = read_text(text, size_bytes, path_format, args);
    va_end(args);
    return rc;
}

int hp_priv_read_number(long *number, const char *path_format, ...)
{
    char text[32];
    va_list args;
    va_start(args, path_format);
    int rc = read_text(text, sizeof text, path_format, args);
    va_end(args);
    if (rc)
        return rc;

    char *end;
    long value = strtol(text, &end, 10);
    if (end == text || *end)
        return -EINVAL;
    *number = value;
    return 0;
}

int hp_priv_read_field(const char *path, const char *key, int base, uint64_t *number)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return -errno;

    int rc = -ENOENT;
    char *line = NULL;
    size_t room = 0;
    size_t key_length = strlen(key);
    while (rc && getline(&line, &room, file) > 0) {
        if (!strncmp(line, key, key_length) && line[key_length] == ':') {
            *number = strtoull(line + key_length + 1, NULL, base);
            rc = 0;
        }
    }
    free(line);
    fclose(file);
    return rc;
}

bool hp_priv_has_capability(unsigned capability)
{
    uint64_t effective = 0;
    hp_priv_read_field("/proc/thread-self/status", "CapEff", 16, &effective);
    return effective >> capability & 1;
}
