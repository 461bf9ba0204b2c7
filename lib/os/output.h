/* The one writer of whole records, to files and pipes: see docs/library/files.md.
 *
 * It uses no stdio, which would tear a record on a full disk, and flush a second copy when a forked
 * child exits.
 */
#ifndef HP_LIB_OS_OUTPUT_H
#define HP_LIB_OS_OUTPUT_H

#include "os/records.h"

/* What a file holds. All zero is lines of text. */
struct hp_priv_layout {
    const void *header; /* begins each new or emptied file; it is copied */
    size_t header_bytes;
    size_t record_bytes;

    /* For records that differ in size: the whole size of the one whose first record_bytes these
     * are, or 0 if they are damaged.
     */
    size_t (*measure)(const void *head);
};

struct hp_priv_output;

/* Takes over a file of hp_priv_records_claim(), even if it fails. Writes the header, and drops a
 * torn tail. Returns 0, -errno, or -EPROTO for damage before the end.
 */
int hp_priv_output_resume(struct hp_priv_output **output, struct hp_priv_claim *claim,
                          const char *path, const struct hp_priv_layout *layout,
                          struct hp_error *err);

/* For lines, on a duplicate of fd. header may be NULL. Returns 0 or an errno. */
int hp_priv_output_adopt(struct hp_priv_output **output, int fd, const char *header);

/* Adds a record to the buffer. False if it is lost: the buffer is full, and cannot be written. */
bool hp_priv_output_add(struct hp_priv_output *output, const void *record, size_t size_bytes);

/* Writes the buffer, and keeps what does not fit for the next call. Returns 0, or -errno if that
 * failed or records have been lost since the last flush.
 */
int hp_priv_output_flush(struct hp_priv_output *output, struct hp_error *err);

/* From any thread. How many records could not be added. */
uint64_t hp_priv_output_lost(const struct hp_priv_output *output);

/* Flushes and frees. Returns 0, or -errno if any record was ever lost, and adds how many to *lost
 * unless that is NULL. In a forked child it only frees. Harmless on NULL.
 */
int hp_priv_output_close(struct hp_priv_output *output, uint64_t *lost, struct hp_error *err);

/* True in a forked child, which has the output but not the arena of its records. */
bool hp_priv_output_is_inherited(const struct hp_priv_output *output);

/* Writes records from the caller's own buffer, from *done_bytes on, and moves that past those that
 * are out. Returns 0 or an errno.
 */
int hp_priv_output_write(struct hp_priv_output *output, const char *records, size_t size_bytes,
                         size_t *done_bytes);

/* Likewise for lines to a stream of the user's, past its buffer. */
int hp_priv_write_lines(FILE *out, const char *lines, size_t size_bytes, size_t *done_bytes);

/* Before the first lines to a stream of the user's: removes any zeroes at the end of its file. */
void hp_priv_drop_zeroes(FILE *out);

#endif
