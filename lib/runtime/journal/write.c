/* From the buffer to the file. A record leaves the buffer only once the kernel has all of it. */
#include "runtime/journal/write.h"

#include "base/bits.h"
#include "base/fail.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define BATCH_BYTES ((size_t)256 << 10)

static int write_at(struct hp_priv_journal *self, const void *bytes, size_t size_bytes,
                    uint64_t offset_bytes, struct hp_error *err)
{
    struct stat status;
    if (self->header.unclosed && !fstat(self->file.fd, &status) &&
        (uint64_t)status.st_size < self->written_bytes)
        return hp_priv_fail(err, -ESTALE, HP_CAUSE_FORMAT,
                            "put the copy back; rotate a journal only while it is closed",
                            "%s has been cut short while it was being written", self->path);
    for (size_t done = 0; done < size_bytes;) {
        ssize_t wrote = pwrite(self->file.fd, (const char *)bytes + done, size_bytes - done,
                               (off_t)(offset_bytes + done));
        if (wrote < 0 && errno != EINTR)
            return hp_priv_system(err, errno, "cannot write %s", self->path);
        done += wrote < 0 ? 0 : (size_t)wrote;
    }
    return 0;
}

int hp_priv_journal_write_header(struct hp_priv_journal *self, struct hp_error *err)
{
    self->header.checksum = header_checksum(&self->header);
    return write_at(self, &self->header, sizeof self->header, 0, err);
}

/* Encodes waiting records, and leaves them in the buffer. Returns how many. */
static uint64_t fill_batch(struct hp_journal *journal, size_t *used_bytes)
{
    struct hp_priv_journal *self = journal->cold;
    struct hp_msgring_consumer ahead = journal->ring.consumer;
    uint64_t count = 0;
    size_t size_bytes;
    *used_bytes = 0;
    for (const void *record; (record = hp_msgring_peek(&ahead, &size_bytes)); count++) {
        struct record_head head = {self->written_sequence + count + 1, (uint32_t)size_bytes, 0, 0};
        if (sizeof head + size_bytes > self->batch_bytes - *used_bytes)
            break;
        head.checksum = hp_priv_crc32c(record, size_bytes);
        head.head_checksum = head_checksum(&head);
        memcpy(self->batch + *used_bytes, &head, sizeof head);
        memcpy(self->batch + *used_bytes + sizeof head, record, size_bytes);
        *used_bytes += sizeof head + size_bytes;
        ahead.next += HP_MSGRING_RECORD_BYTES(size_bytes);
    }
    return count;
}

static int refuse_after_failed_sync(const struct hp_priv_journal *self, struct hp_error *err)
{
    return hp_priv_system(err, self->sync_error, "cannot sync %s", self->path);
}

int hp_journal_drain(struct hp_journal *journal, struct hp_error *err)
{
    struct hp_priv_journal *self = journal->cold;
    struct hp_msgring *ring = &journal->ring;
    if (!self)
        return hp_priv_invalid(err, "the journal is not open");
    if (self->sync_error)
        return refuse_after_failed_sync(self, err);

    size_t wanted_bytes = max_u64(BATCH_BYTES, sizeof(struct record_head) + ring->max_size_bytes);
    if (self->batch_bytes < wanted_bytes) {
        free(self->batch);
        self->batch = malloc(wanted_bytes);
        self->batch_bytes = self->batch ? wanted_bytes : 0;
        if (!self->batch)
            return hp_priv_system(err, ENOMEM, "cannot write %s", self->path);
    }

    /* About one bufferful, so that a writer who never pauses cannot keep the caller here. */
    uint64_t end = ring->consumer.next + ring->capacity_bytes;
    size_t used_bytes;
    for (uint64_t count; ring->consumer.next < end && (count = fill_batch(journal, &used_bytes));) {
        int rc = write_at(self, self->batch, used_bytes, self->written_bytes, err);
        if (rc)
            return rc;
        self->written_bytes += used_bytes;
        self->written_sequence += count;
        while (count--)
            hp_msgring_release(&ring->consumer);
    }
    return 0;
}

int hp_priv_journal_flush(struct hp_journal *journal, struct hp_error *err)
{
    struct hp_priv_journal *self = journal->cold;
    if (fdatasync(self->file.fd)) {
        self->sync_error = errno;
        return refuse_after_failed_sync(self, err);
    }
    __atomic_store_n(&journal->synced, self->written_sequence, __ATOMIC_RELAXED);
    self->header.synced_bytes = self->written_bytes;
    self->header.synced_sequence = self->written_sequence;
    return hp_priv_journal_write_header(self, err);
}

int hp_journal_sync(struct hp_journal *journal, struct hp_error *err)
{
    struct hp_priv_journal *self = journal->cold;
    int rc = hp_journal_drain(journal, err);
    if (!self || self->sync_error || self->written_sequence == hp_journal_synced(journal))
        return rc;
    /* What did fit on a full disk is made safe all the same. */
    int flushed = hp_priv_journal_flush(journal, rc ? NULL : err);
    return rc ? rc : flushed;
}

int hp_priv_journal_retire_buffer(struct hp_journal *journal, struct hp_error *err)
{
    struct hp_priv_journal *self = journal->cold;
    hp_msgring_close(&journal->ring);
    self->header.unclosed = false;
    int rc = hp_priv_journal_write_header(self, err);
    if (!rc)
        unlink(hp_priv_journal_buffer_path(self->file.fd, &self->header).text);
    return rc;
}

void hp_priv_journal_free(struct hp_journal *journal)
{
    struct hp_priv_journal *self = journal->cold;
    hp_msgring_close(&journal->ring);
    hp_priv_records_release(&self->file);
    free(self->batch);
    free(self);
    *journal = (struct hp_journal){0};
}

int hp_journal_close(struct hp_journal *journal, struct hp_error *err)
{
    if (!journal->cold)
        return 0;
    bool forked = journal->cold->file.owner_pid != getpid();
    int rc = forked ? 0 : hp_journal_sync(journal, err);
    if (!forked && !rc)
        rc = hp_priv_journal_retire_buffer(journal, err);
    hp_priv_journal_free(journal);
    return rc;
}
