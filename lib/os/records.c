#include "os/records.h"
#include "fail.h"

#include <string.h>

int hp_priv_records_refuse(const char *path, const struct hp_priv_records_format *format,
                           const char *why, struct hp_error *err)
{
    return hp_priv_fail(err, -EPROTO, HP_CAUSE_FORMAT, NULL, "cannot open %s as %s: %s", path,
                        format->name, why);
}

int hp_priv_records_read_header(FILE *file, const char *path,
                                const struct hp_priv_records_format *format, void *header,
                                struct hp_error *err)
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
    int rc = hp_priv_records_read_header(*file, path, format, header, err);
    if (rc) {
        fclose(*file);
        *file = NULL;
    }
    return rc;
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
