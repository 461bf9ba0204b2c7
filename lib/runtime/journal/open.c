/* Opening a journal: finish the last writer's work, then start a new buffer.
 *
 * The buffer holds bare records, so that one of 56 bytes takes one cache line. Each run's buffer
 * starts at position 0 with the sequence in the header, so the sizes of the records in the file say
 * up to which position it has been written. The steps are so ordered that the process may die
 * between any two, and lose neither a record nor track of a buffer.
 */
#include "base/fail.h"
#include "runtime/journal/write.h"

#include <fcntl.h>
#include <libgen.h>
#include <stdlib.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#define DEFAULT_MAX_SIZE_BYTES ((size_t)64 << 10)
#define DEFAULT_CAPACITY_BYTES ((size_t)1 << 20)

/* Checks every record. Sets *position to the place in the buffer that follows the last. */
static int scan(struct hp_journal *journal, uint64_t *position, struct hp_error *err)
{
    struct hp_priv_journal *self = journal->cold;
    struct hp_journal_reader reader;
    struct hp_journal_record record;
    int rc = hp_priv_journal_read_header(self->file.fd, self->path, &self->header, err);
    if (rc || (rc = hp_journal_reader_open(&reader, self->path, err)))
        return rc;
    while ((rc = hp_journal_reader_next(&reader, &record, err)) > 0)
        if (record.sequence >= self->header.buffer_sequence)
            *position += HP_MSGRING_RECORD_BYTES(record.size_bytes);
    self->written_bytes = reader.offset_bytes;
    self->written_sequence = reader.sequence;
    journal->recovery.cut_bytes = reader.cut_bytes;
    hp_journal_reader_close(&reader);
    return rc;
}

/* Opens the buffer of a dead writer, if it is still there, at the first record not in the file. */
static int resume_buffer(struct hp_journal *journal, uint64_t position, struct hp_error *err)
{
    struct hp_priv_journal *self = journal->cold;
    struct hp_msgring_consumer *consumer = &journal->ring.consumer;
    struct buffer_path path = hp_priv_journal_buffer_path(self->file.fd, &self->header);
    struct hp_error why;
    int rc = hp_msgring_open(&journal->ring, path.text, HP_END_CONSUMER, 0, 0,
                             &(struct hp_ring_opts){.memory.allow = HP_ALLOW_UNLOCKED}, &why);
    if (rc == -ENOENT) {
        journal->recovery.incomplete = true;
        return 0;
    }
    if (rc)
        return hp_priv_fail(err, rc, why.cause, why.fix, "cannot recover %s: %s", self->path,
                            why.what);

    size_t size_bytes;
    while (consumer->next < position && hp_msgring_peek(consumer, &size_bytes))
        hp_msgring_release(consumer);
    if (consumer->next == position && self->written_sequence + 1 >= self->header.buffer_sequence)
        return 0;
    journal->recovery.incomplete = true;
    if (!hp_msgring_peek(consumer, &size_bytes))
        return 0;
    return hp_priv_fail(err, -EPROTO, HP_CAUSE_FORMAT,
                        "restore the file, or remove the buffer to go on without its records",
                        "%s lacks the records between its last, %llu, and those in its buffer %s",
                        self->path, (unsigned long long)self->written_sequence, path.text);
}

static int recover(struct hp_journal *journal, struct hp_error *err)
{
    struct hp_priv_journal *self = journal->cold;
    uint64_t position = 0;
    int rc = scan(journal, &position, err);
    if (!rc && self->header.unclosed)
        rc = resume_buffer(journal, position, err);
    if (rc)
        return rc;
    if (journal->recovery.cut_bytes && ftruncate(self->file.fd, (off_t)self->written_bytes))
        return hp_priv_system(err, errno, "cannot cut the torn tail of %s", self->path);

    uint64_t found = self->written_sequence;
    if (journal->ring.capacity_bytes)
        rc = hp_journal_drain(journal, err);
    journal->recovery.recovered = self->written_sequence - found;
    journal->recovery.incomplete |= self->written_sequence < self->header.synced_sequence;
    if (!rc && (self->header.unclosed || journal->recovery.incomplete))
        rc = hp_priv_journal_flush(journal, err);
    return rc ? rc : hp_priv_journal_retire_buffer(journal, err);
}

/* The folder is synced too, or a power cut could take the file's name. */
static int create(struct hp_priv_journal *self, struct hp_error *err)
{
    memcpy(self->header.magic, hp_priv_journal_format.magic, sizeof self->header.magic);
    self->header.version = hp_priv_journal_format.version;
    self->written_bytes = sizeof self->header;

    char path[PATH_MAX];
    int fd = realpath(self->path, path) ? open(dirname(path), O_RDONLY | O_CLOEXEC) : -1;
    int rc = fd < 0 || (fsync(fd) && errno != EINVAL)
                 ? hp_priv_system(err, errno, "cannot sync the folder of %s", self->path)
                 : 0;
    if (fd >= 0)
        close(fd);
    return rc;
}

static int start_buffer(struct hp_journal *journal, const struct hp_journal_opts *opts,
                        struct hp_error *err)
{
    struct hp_priv_journal *self = journal->cold;
    struct journal_header *header = &self->header;
    header->buffer_sequence = self->written_sequence + 1;
    if (getrandom(&header->buffer_id, sizeof header->buffer_id, 0) < 0)
        return hp_priv_system(err, errno, "cannot name the buffer of %s", self->path);
    int rc = hp_priv_journal_write_header(self, err);
    if (!rc)
        rc =
            hp_msgring_open(&journal->ring, hp_priv_journal_buffer_path(self->file.fd, header).text,
                            HP_END_PRODUCER, opts->max_size_bytes, opts->capacity_bytes,
                            &(struct hp_ring_opts){.memory = opts->memory}, err);
    if (rc)
        return rc;
    /* Both ends share one mapping, since a second would count against the memlock limit again. */
    journal->ring.consumer = (struct hp_msgring_consumer){.view = journal->ring.producer.view};
    journal->sequence = self->written_sequence;

    header->unclosed = true;
    rc = hp_priv_journal_write_header(self, err);
    if (!rc)
        rc = hp_priv_journal_flush(journal, err);
    if (rc)
        hp_priv_journal_retire_buffer(journal, NULL);
    return rc;
}

static int choose(struct hp_journal_opts *opts, const char *path, struct hp_error *err)
{
    opts->max_size_bytes = opts->max_size_bytes ? opts->max_size_bytes : DEFAULT_MAX_SIZE_BYTES;
    opts->capacity_bytes = opts->capacity_bytes ? opts->capacity_bytes : DEFAULT_CAPACITY_BYTES;
    if (!path || strlen(path) >= PATH_MAX)
        return hp_priv_invalid(err, "a journal needs a path of under %d bytes", PATH_MAX);
    if (opts->max_size_bytes > HP_JOURNAL_MAX_SIZE_BYTES ||
        opts->capacity_bytes > HP_MSGRING_MAX_CAPACITY_BYTES)
        return hp_priv_invalid(err,
                               "a journal's records are at most 16 MiB and its buffer 16 GiB, not "
                               "%zu and %zu bytes",
                               opts->max_size_bytes, opts->capacity_bytes);
    return 0;
}

int hp_journal_open(struct hp_journal *journal, const char *path,
                    const struct hp_journal_opts *opts, struct hp_error *err)
{
    struct hp_journal_opts chosen = opts ? *opts : (struct hp_journal_opts){0};
    struct stat status;
    *journal = (struct hp_journal){0};
    int rc = choose(&chosen, path, err);
    if (rc)
        return rc;
    bool existed = !stat(path, &status);
    if (existed && !S_ISREG(status.st_mode))
        return hp_priv_invalid(err, "%s cannot be a journal: it is not a regular file", path);
    struct hp_priv_journal *self = journal->cold = calloc(1, sizeof *self);
    if (!self)
        return hp_priv_system(err, ENOMEM, "cannot open %s", path);
    memcpy(self->path, path, strlen(path) + 1);

    int found =
        hp_priv_records_claim(&self->file, path, &hp_priv_journal_format, &self->header, err);
    rc = found < 0 ? found : found ? recover(journal, err) : create(self, err);
    if (!rc)
        rc = start_buffer(journal, &chosen, err);
    if (rc && !found && !existed)
        unlink(path);
    if (rc)
        hp_priv_journal_free(journal);
    return rc;
}
