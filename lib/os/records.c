#include "os/records.h"
#include "base/fail.h"

#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

int hp_priv_records_refuse(const char *path, const struct hp_priv_records_format *format,
                           const char *why, struct hp_error *err)
{
    return hp_priv_fail(err, -EPROTO, HP_CAUSE_FORMAT, NULL, "cannot open %s as %s: %s", path,
                        format->name, why);
}

static int read_header(FILE *file, const char *path, const struct hp_priv_records_format *format,
                       void *header, struct hp_error *err)
{
    uint32_t version;
    memset(header, 0, format->header_bytes);
    size_t got = fread(header, 1, format->header_bytes, file);
    memcpy(&version, (char *)header + sizeof format->magic, sizeof version);
    if (ferror(file))
        return hp_priv_system(err, errno, "cannot read %s", path);
    if (memcmp(header, format->magic, sizeof format->magic) != 0)
        return hp_priv_records_refuse(path, format, got ? "it is of another kind" : "it is empty",
                                      err);
    if (version > format->version)
        return hp_priv_records_refuse(path, format, "it is of a newer version than this library",
                                      err);
    if (got < format->header_bytes || !version)
        return hp_priv_records_refuse(path, format, "its header is cut or damaged", err);
    return 0;
}

int hp_priv_records_open(FILE **file, const char *path, const struct hp_priv_records_format *format,
                         void *header, struct hp_error *err)
{
    if (!(*file = fopen(path, "re")))
        return hp_priv_system(err, errno, "cannot open %s", path);
    int rc = read_header(*file, path, format, header, err);
    if (rc) {
        fclose(*file);
        *file = NULL;
    }
    return rc;
}

static int examine(FILE *file, const char *path, const struct hp_priv_records_format *format,
                   void *header, struct hp_error *err)
{
    struct stat status;
    if (flock(fileno(file), LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK)
        return hp_priv_fail(err, -EBUSY, HP_CAUSE_BUSY, "give each writer a file of its own",
                            "%s is already being written", path);
    if (fstat(fileno(file), &status) || !status.st_size)
        return 0;
    int rc = read_header(file, path, format, header, err);
    return rc ? rc : 1;
}

int hp_priv_records_claim(FILE **file, const char *path,
                          const struct hp_priv_records_format *format, void *header,
                          struct hp_error *err)
{
    int fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    *file = fd < 0 ? NULL : fdopen(fd, "r+");
    int rc = *file ? examine(*file, path, format, header, err)
                   : hp_priv_system(err, errno, "cannot write %s", path);
    if (rc < 0 && *file)
        fclose(*file);
    else if (rc < 0 && fd >= 0)
        close(fd);
    *file = rc < 0 ? NULL : *file;
    return rc;
}

int hp_priv_records_resume(FILE *file, const char *path, const void *header, size_t header_bytes,
                           size_t record_bytes, struct hp_error *err)
{
    struct stat status;
    rewind(file);
    if (fwrite(header, header_bytes, 1, file) != 1 || fflush(file) || fstat(fileno(file), &status))
        return hp_priv_system(err, errno, "cannot write %s", path);
    off_t body_bytes = status.st_size - (off_t)header_bytes;
    if (body_bytes > 0 &&
        (ftruncate(fileno(file), status.st_size - body_bytes % (off_t)record_bytes) ||
         fseeko(file, 0, SEEK_END)))
        return hp_priv_system(err, errno, "cannot continue %s", path);
    return 0;
}

int hp_priv_records_next(FILE *file, void *record, size_t size_bytes, bool *cut,
                         struct hp_error *err)
{
    size_t got = fread(record, 1, size_bytes, file);
    if (ferror(file))
        return hp_priv_system(err, errno, "cannot read the next record");
    *cut |= got && got < size_bytes;
    return got == size_bytes;
}

void hp_priv_records_write(FILE *file, const void *record, size_t size_bytes, int *error)
{
    if (file && !*error && (record ? fwrite(record, size_bytes, 1, file) != 1 : fflush(file) != 0))
        *error = errno ? errno : EIO;
}
