/* Files of a header, which begins with a magic and a version, and then records of one size. */
#ifndef HP_LIB_OS_RECORDS_H
#define HP_LIB_OS_RECORDS_H

#include <hotpath/error.h>

#include <stdio.h>

struct hp_priv_records_format {
    char magic[8];
    uint32_t version;
    const char *name; /* with its article */
    size_t header_bytes;
};

/* Each returns 0, -errno, or -EPROTO from the last. Opening leaves *file NULL after a failure. */
int hp_priv_records_open(FILE **file, const char *path, const struct hp_priv_records_format *format,
                         void *header, struct hp_error *err);

int hp_priv_records_refuse(const char *path, const struct hp_priv_records_format *format,
                           const char *why, struct hp_error *err);

/* Opens or makes a file to add records to, and locks it. Returns 1 having read its header, 0 if it
 * is empty, or an error as above, or -EBUSY. Nothing in it changes until hp_priv_records_resume(),
 * which writes this header and drops a cut record at the end.
 */
int hp_priv_records_claim(FILE **file, const char *path,
                          const struct hp_priv_records_format *format, void *header,
                          struct hp_error *err);
int hp_priv_records_resume(FILE *file, const char *path, const void *header, size_t header_bytes,
                           size_t record_bytes, struct hp_error *err);

/* Returns 1, -errno, or 0 at the end, where it sets *cut if there is part of a record. */
int hp_priv_records_next(FILE *file, void *record, size_t size_bytes, bool *cut,
                         struct hp_error *err);

/* Adds a record, or flushes if that is NULL. After the first failure, whose errno it keeps in
 * *error, it writes no more: a hole would shift every later record.
 */
void hp_priv_records_write(FILE *file, const void *record, size_t size_bytes, int *error);

#endif
