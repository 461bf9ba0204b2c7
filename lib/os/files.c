#include "base/bits.h"
#include "os/os.h"
#include "os/text.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* Some files of /proc/sys give only what fits the first read. */
#define FIRST_READ_BYTES 65536

static int read_all(int fd, char **text, size_t *used, size_t max_bytes)
{
    for (size_t room = 0; *used < max_bytes;) {
        if (*used == room) {
            room = min_u64(max_u64(2 * room, FIRST_READ_BYTES), max_bytes);
            char *larger = realloc(*text, room);
            if (!larger)
                return -ENOMEM;
            *text = larger;
        }
        char *fresh = *text + *used;
        ssize_t got = read(fd, fresh, room - *used);
        if (got <= 0)
            return got ? -errno : 0;
        /* Some kernels end a file in /sys with a NUL after its last line. */
        got -= got > 1 && !fresh[got - 1] && fresh[got - 2] == '\n';
        if (memchr(fresh, '\0', (size_t)got))
            return -EILSEQ;
        *used += (size_t)got;
    }
    return -EFBIG;
}

int hp_priv_read_file(char **text, size_t max_bytes, const char *path)
{
    struct stat status;
    *text = NULL;
    if (stat(path, &status))
        return -errno;
    /* A saved host could hold a pipe or a device. */
    if (!S_ISREG(status.st_mode))
        return -EILSEQ;
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return -errno;
    char *bytes = NULL;
    size_t used = 0;
    int rc = read_all(fd, &bytes, &used, max_bytes);
    close(fd);
    while (used && isspace((unsigned char)bytes[used - 1]))
        used--;
    if (bytes && (!rc || rc == -EFBIG) && !(*text = strndup(bytes, used)))
        rc = -ENOMEM;
    free(bytes);
    return rc;
}

HP_PRINTF(3, 0)
static int read_text(char *text, size_t size_bytes, const char *path_format, va_list args)
{
    char path[PATH_MAX], *whole = NULL;
    bool fits = vsnprintf(path, sizeof path, path_format, args) < (int)sizeof path;
    int rc = fits ? hp_priv_read_file(&whole, size_bytes, path) : -ENAMETOOLONG;
    snprintf(text, size_bytes, "%s", whole && !rc ? whole : "");
    free(whole);
    return rc;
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
    char *text;
    int rc = hp_priv_read_file(&text, HP_PRIV_MAX_FILE_BYTES, path);
    const char *value = field_value(text, key);
    if (value)
        *number = strtoull(value, NULL, base);
    free(text);
    return value ? 0 : rc ? rc : -ENOENT;
}

char *hp_priv_absolute_path(const char *path)
{
    char *folder = *path == '/' ? NULL : getcwd(NULL, 0), *whole;
    if (asprintf(&whole, "%s%s%s", folder ? folder : "", folder ? "/" : "", path) < 0)
        whole = NULL;
    free(folder);
    return whole;
}

bool hp_priv_has_capability(unsigned capability)
{
    uint64_t effective = 0;
    hp_priv_read_field("/proc/thread-self/status", "CapEff", 16, &effective);
    return effective >> capability & 1;
}

void hp_priv_reserve_standard_streams(void)
{
    int fd;
    do
        fd = open("/", O_PATH | O_CLOEXEC);
    while (fd >= 0 && fd <= STDERR_FILENO);
    if (fd >= 0)
        close(fd);
}
