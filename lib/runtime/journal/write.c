/* From the buffer to the file. A record leaves the buffer only once the kernel has all of it, in a
 * file that still has a name and still holds every earlier record.
 */
#include "runtime/journal/write.h"

#include "base/bits.h"
#include "base/fail.h"
#include "base/units.h"
#include "os/shared.h"
#include "os/zeroes.h"
#include "runtime/journal/place.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define BATCH_BYTES ((size_t)256 << 10)

/* A journal goes on in its file after a rename, as long as the old name is free or has gone to
 * another journal. A copy under the old name would pass for this journal at the next start.
 */
static bool is_displaced_at(const struct hp_priv_journal *self, const char *path)
{
    struct stat status;
    struct journal_header other;
    if (hp_priv_shared_leads_to(path, self->file.fd) || stat(path, &status) || !status.st_size)
        return false;
    bool is_journal = hp_priv_journal_peek_header(path, &other);
    /* It looks again, since a link may have been turned back to this file meanwhile. */
    return is_journal ? other.journal_id == self->header.journal_id &&
                            !hp_priv_shared_leads_to(path, self->file.fd)
                      : !access(path, R_OK);
}

static bool is_in_place(const struct hp_priv_journal *self)
{
    char path[PATH_MAX];
    int fd = self->file.fd;
    if (hp_priv_shared_is_removed(fd))
        return false;
    if (hp_priv_shared_leads_to(self->absolute_path, fd))
        return true;
    return hp_priv_journal_locate(fd, path) && !is_displaced_at(self, self->absolute_path) &&
           !is_displaced_at(self, self->real_path) &&
           !(hp_priv_journal_follow_folder(fd, self->absolute_path, path) &&
             is_displaced_at(self, path));
}

/* After a crash, the buffer's note lets an open miss the file under its new name too. */
static void note_rename(struct hp_priv_journal *self)
{
    char path[PATH_MAX];
    struct buffer_note note;
    int fd = self->file.fd;
    if (hp_priv_shared_leads_to(self->noted_path, fd) || !hp_priv_journal_locate(fd, path) ||
        !hp_priv_shared_leads_to(path, fd) || !is_in_place(self))
        return;
    hp_priv_journal_make_note(&note, fd, self->header.journal_id, self->absolute_path, path);
    note.stage = BUFFER_IN_USE;
    if (hp_priv_journal_write_note(self->buffer.link.fd, &note) == sizeof note)
        memcpy(self->noted_path, path, sizeof path);
}

/* After chroot(), the path leads to another file system, or nowhere, and so shows nothing. */
static bool buffer_is_in_place(const struct hp_priv_journal *self)
{
    int fd = self->buffer.link.fd;
    struct stat buffer, folder;
    return !hp_priv_shared_is_removed(fd) &&
           (hp_priv_shared_leads_to(self->buffer_path.text, fd) || fstat(fd, &buffer) ||
            stat(HP_PRIV_SHM_DIR, &folder) || buffer.st_dev != folder.st_dev);
}

/* A write into a file that has just been cut leaves a hole, which makes its size right again. So a
 * byte that must not be zero is read too.
 */
static int check_file(struct hp_priv_journal *self, struct hp_error *err)
{
    int fd = self->file.fd;
    struct stat status;
    struct journal_header header = {0};
    char last = 0;
    if (fstat(fd, &status) || pread(fd, &header, sizeof header, 0) < 0 ||
        pread(fd, &last, 1, (off_t)self->nonzero_offset) < 0)
        return hp_priv_system(err, errno, "cannot read %s", self->path);
    if ((uint64_t)status.st_size < self->written_bytes || !last ||
        header.buffer_id != self->header.buffer_id) {
        self->synced_change_ns = 0;
        return hp_priv_fail(err, -ESTALE, HP_CAUSE_FORMAT,
                            "put the copy back; rotate a journal only while it is closed",
                            "%s has been cut short or overwritten while it was being written",
                            self->path);
    }
    if (is_in_place(self))
        return 0;
    hp_error_set(err, -ESTALE, HP_CAUSE_NOT_FOUND, NULL,
                 "%s has been removed, replaced or moved to another file system while it was "
                 "being written",
                 self->path);
    hp_priv_advise(err,
                   "copy /proc/%d/fd/%d to that name while this process runs, and then open the "
                   "journal again",
                   (int)getpid(), fd);
    return -ESTALE;
}

static int write_at(struct hp_priv_journal *self, const void *bytes, size_t size_bytes,
                    uint64_t offset_bytes, struct hp_error *err)
{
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

static int grow_batch(struct hp_priv_journal *self, size_t record_bytes, struct hp_error *err)
{
    size_t wanted_bytes = max_u64(BATCH_BYTES, sizeof(struct record_head) + record_bytes);
    if (self->batch_bytes >= wanted_bytes)
        return 0;
    free(self->batch);
    self->batch = malloc(wanted_bytes);
    self->batch_bytes = self->batch ? wanted_bytes : 0;
    return self->batch ? 0 : hp_priv_system(err, ENOMEM, "cannot write %s", self->path);
}

/* Encodes waiting records, and moves ahead past them. Returns how many. */
static uint64_t fill_batch(struct hp_priv_journal *self, struct hp_msgring_consumer *ahead,
                           size_t *used_bytes)
{
    uint64_t count = 0;
    size_t size_bytes;
    *used_bytes = 0;
    for (const void *record; (record = hp_msgring_peek(ahead, &size_bytes)); count++) {
        struct record_head head = {self->written_sequence + count + 1, (uint32_t)size_bytes, 0, 0};
        if (sizeof head + size_bytes > self->batch_bytes - *used_bytes)
            break;
        head.checksum = hp_priv_crc32c(record, size_bytes);
        head.head_checksum = head_checksum(&head);
        memcpy(self->batch + *used_bytes, &head, sizeof head);
        memcpy(self->batch + *used_bytes + sizeof head, record, size_bytes);
        *used_bytes += sizeof head + size_bytes;
        ahead->next += HP_MSGRING_RECORD_BYTES(size_bytes);
    }
    return count;
}

int hp_priv_journal_write_records(struct hp_priv_journal *self, struct hp_msgring *buffer,
                                  struct hp_error *err)
{
    struct hp_msgring_consumer ahead = buffer->consumer;
    int rc = check_file(self, err);
    if (rc || (rc = grow_batch(self, buffer->max_size_bytes, err)))
        return rc;

    /* About one bufferful, so that a writer who never pauses cannot keep the caller here. */
    uint64_t end = ahead.next + buffer->capacity_bytes;
    size_t used_bytes;
    for (uint64_t count; ahead.next < end && (count = fill_batch(self, &ahead, &used_bytes));) {
        if ((rc = write_at(self, self->batch, used_bytes, self->written_bytes, err)) ||
            (rc = check_file(self, err)))
            return rc;
        self->nonzero_offset = self->written_bytes + without_zeroes(self->batch, used_bytes) - 1;
        self->written_bytes += used_bytes;
        self->written_sequence += count;
        buffer->consumer.next = ahead.next;
        if (buffer == &self->buffer)
            hp_priv_ring_release(ahead.view.header, ahead.next);
    }
    return 0;
}

int hp_priv_journal_rewrite(struct hp_priv_journal *self, uint64_t offset_bytes,
                            struct hp_error *err)
{
    int rc = grow_batch(self, 0, err);
    while (!rc && offset_bytes < self->written_bytes) {
        ssize_t got = pread(self->file.fd, self->batch,
                            min_u64(self->batch_bytes, self->written_bytes - offset_bytes),
                            (off_t)offset_bytes);
        if (got <= 0)
            return hp_priv_system(err, got ? errno : ENODATA, "cannot read %s", self->path);
        rc = write_at(self, self->batch, (size_t)got, offset_bytes, err);
        offset_bytes += (uint64_t)got;
    }
    return rc;
}

static int refuse_after_failed_sync(const struct hp_priv_journal *self, struct hp_error *err)
{
    int rc = hp_priv_system(err, self->sync_error, "cannot sync %s", self->path);
    hp_priv_advise(
        err,
        "mend the disk, then close the journal and open it again, before any remount or reboot");
    return rc;
}

/* Not fdatasync(): on ext4 it can return before the file's new size is on the disk, if a reader
 * has just updated the access time.
 */
int hp_priv_journal_flush(struct hp_priv_journal *self, struct hp_error *err)
{
    if (!fsync(self->file.fd))
        return check_file(self, err);
    self->sync_error = errno;
    return refuse_after_failed_sync(self, err);
}

int hp_priv_journal_note_synced(struct hp_priv_journal *self, struct hp_error *err)
{
    self->header.synced_bytes = self->written_bytes;
    self->header.synced_sequence = self->written_sequence;
    return hp_priv_journal_write_header(self, err);
}

static uint64_t change_ns(const struct hp_priv_journal *self)
{
    struct stat status = {0};
    fstat(self->file.fd, &status);
    return (uint64_t)status.st_ctim.tv_sec * NS_PER_S + (uint64_t)status.st_ctim.tv_nsec;
}

/* A file that somebody has filled again from a copy needs a sync even if no record is new. */
static int sync_written(struct hp_priv_journal *self, struct hp_error *err)
{
    uint64_t *synced = &self->buffer.link.header->synced;
    if (self->written_sequence == *synced && change_ns(self) == self->synced_change_ns)
        return 0;
    int rc = hp_priv_journal_flush(self, err);
    if (rc)
        return rc;
    __atomic_store_n(synced, self->written_sequence, __ATOMIC_RELAXED);
    rc = hp_priv_journal_note_synced(self, err);
    self->synced_change_ns = change_ns(self);
    return rc;
}

static int save(struct hp_priv_journal *self, bool syncs, struct hp_error *err)
{
    if (self->sync_error)
        return refuse_after_failed_sync(self, err);
    int rc = hp_priv_journal_write_records(self, &self->buffer, err);
    /* What did fit on a full disk is made safe all the same. */
    int synced = syncs ? sync_written(self, rc ? NULL : err) : 0;
    return rc ? rc : synced;
}

/* The first record after a cut accepts the loss. It is synced at once, or a power cut would make
 * readers refuse the file again.
 */
static bool accepts_cut(const struct hp_priv_journal *self)
{
    return self->header.found_incomplete == LOSS_OF_SYNCED &&
           self->header.synced_sequence < self->header.buffer_sequence;
}

int hp_priv_journal_drain(struct hp_priv_journal *self, bool syncs, struct hp_error *err)
{
    note_rename(self);
    int rc = save(self, syncs || accepts_cut(self), err);
    if (rc || buffer_is_in_place(self))
        return rc;
    return hp_priv_fail(err, -ENOENT, HP_CAUSE_NOT_FOUND,
                        "close the journal and open it again; under systemd, run as a system user "
                        "or set RemoveIPC=no",
                        "the buffer %s of %s has been removed, so a crash would lose the records "
                        "that have not been drained",
                        self->buffer_path.text, self->path);
}

/* The header is flushed too, or a power cut would make the closed journal look incomplete. */
int hp_priv_journal_finish(struct hp_priv_journal *self, bool accepts_loss, struct hp_error *err)
{
    int rc = save(self, true, err);
    if (rc)
        return rc;
    self->header.unclosed = false;
    if (accepts_loss || self->written_sequence >= self->header.buffer_sequence)
        self->header.found_incomplete = LOSS_NONE;
    if ((rc = hp_priv_journal_note_synced(self, err)) || (rc = hp_priv_journal_flush(self, err)))
        return rc;
    /* A program that has given up privileges may be unable to remove it. A later open then does. */
    hp_priv_journal_set_stage(self->buffer.link.fd, BUFFER_UNUSED);
    unlink(self->buffer_path.text);
    return 0;
}
