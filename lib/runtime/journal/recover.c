/* The buffer holds bare records, so that one of 56 bytes takes one cache line. Each run's buffer
 * starts at position 0 with the sequence in the header, so the sizes of the records in the file say
 * up to which position it has been written. The steps of a repair are so ordered that the process
 * may die between any two, and lose neither a record nor the news of a loss.
 */
#include "runtime/journal/recover.h"

#include "base/bits.h"
#include "base/fail.h"
#include "os/shared.h"
#include "os/zeroes.h"
#include "primitives/ring/shape.h"
#include "runtime/journal/read.h"

#include <inttypes.h>
#include <stdarg.h>
#include <unistd.h>

/* The kernel drops only whole pieces of its cache, and these can be as large as a huge page. */
#define CACHE_PIECE_BYTES ((uint64_t)2 << 20)

/* The first reason stands. */
HP_PRINTF(2, 3) static void note_loss(struct recovery *self, const char *format, ...)
{
    char reason[sizeof self->found.why.what];
    va_list args;
    if (self->found.incomplete)
        return;
    va_start(args, format);
    vsnprintf(reason, sizeof reason, format, args);
    va_end(args);
    self->found.incomplete = true;
    hp_error_set(&self->found.why, -ENODATA, HP_CAUSE_FORMAT,
                 "restore the file, or check what it lacks against other records before you go on",
                 "%s may lack committed records: %s", self->journal->path, reason);
}

/* Checks every record. Sets *position to the place in the buffer that follows the last. */
static int scan(struct recovery *self, uint64_t *position, struct hp_error *err)
{
    struct hp_priv_journal *journal = self->journal;
    struct hp_journal_reader reader;
    struct hp_journal_record record;
    int fd = journal->file.fd;
    int rc = hp_priv_journal_read_header(fd, journal->path, &journal->header, err);
    if (rc ||
        (rc = hp_priv_journal_reader_start(&reader, fd, journal->path, &journal->header, err)))
        return rc;
    while ((rc = hp_journal_reader_next(&reader, &record, err)) > 0) {
        journal->written_bytes += sizeof(struct record_head) + record.size_bytes;
        journal->written_sequence = record.sequence;
        if (record.sequence >= journal->header.buffer_sequence)
            *position += HP_MSGRING_RECORD_BYTES(record.size_bytes);
    }
    if (journal->written_sequence)
        journal->nonzero_offset =
            (uint64_t)hp_priv_without_zeroes(fd, (off_t)journal->written_bytes) - 1;
    self->found.cut_bytes = reader.cut_bytes;
    hp_journal_reader_close(&reader);
    return rc;
}

/* Moves to the first record that is not in the file, and counts the rest. */
static int join_buffer(struct recovery *self, const char *buffer_path, uint64_t position,
                       struct hp_error *err)
{
    struct hp_priv_journal *journal = self->journal;
    struct hp_error why;
    int rc = hp_msgring_open(&self->old_buffer, buffer_path, HP_END_OBSERVER, 0, 0, NULL, &why);
    if (rc)
        return hp_priv_fail(err, rc, why.cause, why.fix, "cannot recover %s: %s", journal->path,
                            why.what);

    struct hp_msgring_consumer walker = hp_priv_msgring_walker(&self->old_buffer);
    size_t size_bytes;
    while (walker.next < position && hp_msgring_peek(&walker, &size_bytes))
        walker.next += HP_MSGRING_RECORD_BYTES(size_bytes);
    self->old_buffer.consumer = walker;
    bool joins =
        walker.next == position && journal->written_sequence + 1 >= journal->header.buffer_sequence;
    for (; hp_msgring_peek(&walker, &size_bytes); self->found.recovered++)
        walker.next += HP_MSGRING_RECORD_BYTES(size_bytes);
    if (joins)
        return 0;
    if (self->found.recovered)
        return hp_priv_fail(err, -EPROTO, HP_CAUSE_FORMAT,
                            "restore the file, or remove the buffer to go on without its records",
                            "%s lacks the records between its last, %" PRIu64
                            ", and those in its buffer %s",
                            journal->path, journal->written_sequence, buffer_path);
    note_loss(self, "it ends at record %" PRIu64 ", and its last writer had drained more",
              journal->written_sequence);
    return 0;
}

/* Without a note, a file that is not the buffer's own may have been copied or moved. It is taken
 * for a move, and gets the records, only if the buffer is there to be read and has no writer.
 */
static bool is_copy(const struct recovery *self, const struct found_buffer *buffer, bool owns)
{
    if (!buffer->has_note)
        return buffer->is_live || (!owns && eaccess(buffer->path.text, R_OK));
    return !owns && !hp_priv_shared_leads_to(buffer->note.path, self->journal->file.fd) &&
           hp_priv_journal_buffer_has_file(buffer);
}

static int examine_buffer(struct recovery *self, uint64_t position, struct hp_error *err)
{
    struct hp_priv_journal *journal = self->journal;
    struct found_buffer buffer;
    if (!hp_priv_journal_find_buffer(&journal->header, &buffer)) {
        if (journal->header.unclosed)
            note_loss(self, "it was not closed, and its buffer is gone, as after a power cut");
        return 0;
    }
    bool owns = hp_priv_journal_owns_buffer(journal->file.fd, &buffer);
    if (is_copy(self, &buffer, owns)) {
        if (journal->header.unclosed)
            note_loss(self, "it was not closed, and it is a copy or cannot read its buffer %s",
                      buffer.path.text);
        return 0;
    }
    if (buffer.is_live)
        return hp_priv_fail(err, -EBUSY, HP_CAUSE_BUSY, "stop that process first",
                            "%s is already being written: a live process has its buffer %s",
                            journal->path, buffer.path.text);
    if (owns || buffer.has_note)
        self->buffer_to_go = buffer.path;
    return join_buffer(self, buffer.path.text, position, err);
}

/* Whether the buffer was made for this file, or for this name. */
static bool was_made_here(const struct recovery *self, const struct found_buffer *buffer)
{
    const struct buffer_note *theirs = &buffer->note, *ours = &self->note;
    if (!buffer->has_note)
        return self->existed && !self->has_header && buffer->inode == ours->file.inode;
    bool same_place = is_same_file(&theirs->folder, &ours->folder) &&
                      !strcmp(basename(theirs->path), basename(ours->path));
    bool same_path =
        !strcmp(theirs->path, ours->path) || theirs->name_checksum == ours->name_checksum;
    return is_same_file(&theirs->file, &ours->file) || same_place || same_path;
}

/* A stray is a dead writer's buffer that the file does not name, although it was made here, or for
 * another copy of this journal that has gone.
 */
static bool is_stray(const struct recovery *self, const struct found_buffer *buffer)
{
    if (buffer->is_live || buffer->id == self->journal->header.buffer_id)
        return false;
    return was_made_here(self, buffer) || (buffer->has_note && self->note.journal_id &&
                                           buffer->note.journal_id == self->note.journal_id &&
                                           !hp_priv_journal_buffer_has_file(buffer));
}

static bool report_stray(const struct found_buffer *buffer, void *self)
{
    if (!is_stray(self, buffer) || (buffer->has_note && buffer->note.stage != BUFFER_IN_USE))
        return false;
    note_loss(self,
              "its last writer did not close it, and left the buffer %s, but the file has since "
              "been emptied, moved or replaced",
              buffer->path.text);
    return true;
}

/* A copy under another name leaves the loss to be reported under the buffer's own name as well. */
static void mark_reported(const struct recovery *self, const struct found_buffer *buffer)
{
    struct buffer_note note = buffer->note;
    if (was_made_here(self, buffer))
        note.stage = BUFFER_REPORTED;
    else
        note.journal_id = 0;
    int fd = open(buffer->path.text, O_WRONLY | HP_PRIV_SHARED_FLAGS);
    if (fd >= 0) {
        hp_priv_journal_write_note(fd, &note);
        close(fd);
    }
}

/* A stray that was in use stays, since its file may turn up under another name. */
static bool settle_stray(const struct found_buffer *buffer, void *context)
{
    const struct recovery *self = context;
    if (!buffer->has_note || !is_stray(self, buffer))
        return false;
    if (buffer->note.stage == BUFFER_UNUSED && was_made_here(self, buffer))
        unlink(buffer->path.text);
    else if (buffer->note.stage == BUFFER_IN_USE && self->found.incomplete)
        mark_reported(self, buffer);
    return false;
}

void hp_priv_journal_settle_strays(struct recovery *self)
{
    hp_priv_journal_visit_buffers(NULL, settle_stray, self);
}

int hp_priv_journal_examine(struct recovery *self, struct hp_error *err)
{
    struct hp_priv_journal *journal = self->journal;
    const struct journal_header *header = &journal->header;
    uint64_t position = 0;
    journal->written_bytes = sizeof *header;
    int rc = self->has_header ? scan(self, &position, err) : 0;
    if (rc)
        return rc;
    hp_priv_journal_visit_buffers(NULL, report_stray, self);
    if (!self->has_header) {
        self->found.cut_bytes = (uint64_t)lseek(journal->file.fd, 0, SEEK_END);
        if (self->found.cut_bytes)
            note_loss(self, "it holds nothing but zeroes, as after a power cut");
        return 0;
    }
    if ((rc = examine_buffer(self, position, err)))
        return rc;
    uint64_t sequence = journal->written_sequence + self->found.recovered;
    bool is_unaccepted =
        header->found_incomplete && (!header->unclosed || sequence < header->buffer_sequence);
    self->lacks_synced = sequence < header->synced_sequence ||
                         (is_unaccepted && header->found_incomplete == LOSS_OF_SYNCED);
    if (sequence < header->synced_sequence)
        note_loss(self, "it has %" PRIu64 " of the %" PRIu64 " that were synced", sequence,
                  header->synced_sequence);
    if (is_unaccepted)
        note_loss(self, "an earlier open found that, and no writer has gone on since");
    return 0;
}

/* Reads what lies past the last good sync from the disk itself, and not from the page cache. */
static int verify(struct hp_priv_journal *journal, uint64_t offset_bytes, uint64_t sequence,
                  struct hp_error *err)
{
    struct hp_journal_reader reader;
    struct hp_journal_record record = {.sequence = sequence};
    int fd = journal->file.fd;
    int rc = hp_priv_journal_reader_start(&reader, fd, journal->path, &journal->header, err);
    if (rc)
        return rc;
    posix_fadvise(fd, (off_t)(offset_bytes - offset_bytes % CACHE_PIECE_BYTES), 0,
                  POSIX_FADV_DONTNEED);
    hp_priv_journal_reader_seek(&reader, offset_bytes, sequence);
    while ((rc = hp_journal_reader_next(&reader, &record, err)) > 0) {
    }
    hp_journal_reader_close(&reader);
    if (rc || record.sequence == journal->written_sequence)
        return rc;
    return hp_priv_fail(err, -EIO, HP_CAUSE_SYSTEM, "check the disk",
                        "the disk has lost the records of %s from %" PRIu64 " to %" PRIu64,
                        journal->path, record.sequence + 1, journal->written_sequence);
}

/* After a failed sync the kernel keeps the pages that it could not write, and takes them for
 * written. So all that lies past the last good sync is written again, whatever happened.
 */
static int complete_file(struct recovery *self, struct hp_error *err)
{
    struct hp_priv_journal *journal = self->journal;
    uint64_t safe_bytes = min_u64(max_u64(journal->header.synced_bytes, sizeof journal->header),
                                  journal->written_bytes);
    uint64_t safe_sequence = min_u64(journal->header.synced_sequence, journal->written_sequence);
    int rc = hp_priv_journal_rewrite(journal, safe_bytes, err);
    if (!rc && self->found.recovered)
        rc = hp_priv_journal_write_records(journal, &self->old_buffer, err);
    if (rc || safe_bytes == journal->written_bytes)
        return rc;
    rc = hp_priv_journal_flush(journal, err);
    return rc ? rc : verify(journal, safe_bytes, safe_sequence, err);
}

int hp_priv_journal_repair(struct recovery *self, struct hp_error *err)
{
    struct hp_priv_journal *journal = self->journal;
    journal->header.found_incomplete = self->lacks_synced       ? LOSS_OF_SYNCED
                                       : self->found.incomplete ? LOSS_POSSIBLE
                                                                : LOSS_NONE;
    /* Cutting the zeroes of a file without a header would leave no sign of the loss. */
    int rc = self->has_header ? 0 : hp_priv_journal_write_header(journal, err);
    if (!rc && self->found.cut_bytes && ftruncate(journal->file.fd, (off_t)journal->written_bytes))
        rc = hp_priv_system(err, errno, "cannot cut the torn tail of %s", journal->path);
    if (rc || (rc = complete_file(self, err)))
        return rc;
    journal->header.unclosed = false;
    if ((rc = hp_priv_journal_note_synced(journal, err)))
        return rc;
    hp_msgring_close(&self->old_buffer);
    if (*self->buffer_to_go.text)
        unlink(self->buffer_to_go.text);
    return 0;
}
