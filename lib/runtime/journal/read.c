/* Reading a journal, and telling a torn tail from damage. */
#include "base/fail.h"
#include "os/shared.h"
#include "runtime/journal/format.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* A read that meets the writer's rewrite can return parts of two headers. */
#define HEADER_TRIES 100

_Static_assert(sizeof(struct journal_header) == 64 && sizeof(struct record_head) == 20,
               "the file format fixes these");

const struct hp_priv_records_format hp_priv_journal_format = {"HPJOURN", 1, "a journal",
                                                              sizeof(struct journal_header)};

int hp_priv_journal_read_header(int fd, const char *path, struct journal_header *header,
                                struct hp_error *err)
{
    for (int tries = 0; tries < HEADER_TRIES; tries++) {
        ssize_t got = pread(fd, header, sizeof *header, 0);
        if (got < 0)
            return hp_priv_system(err, errno, "cannot read %s", path);
        if (got == sizeof *header && header->checksum == header_checksum(header))
            return 0;
    }
    return hp_priv_records_refuse(path, &hp_priv_journal_format, "its header is damaged", err);
}

struct buffer_path hp_priv_journal_buffer_path(int fd, const struct journal_header *header)
{
    struct stat status = {0};
    struct buffer_path path;
    fstat(fd, &status);
    snprintf(path.text, sizeof path.text, HP_PRIV_SHM_DIR "hotpath-journal-%ju-%016" PRIx64,
             (uintmax_t)status.st_ino, header->buffer_id);
    return path;
}

int hp_journal_reader_open(struct hp_journal_reader *reader, const char *path, struct hp_error *err)
{
    struct journal_header header;
    *reader = (struct hp_journal_reader){.offset_bytes = sizeof header};
    int rc = hp_priv_records_open(&reader->file, path, &hp_priv_journal_format, &header, err);
    if (!rc)
        rc = hp_priv_journal_read_header(fileno(reader->file), path, &header, err);
    if (!rc && !(reader->path = strdup(path)))
        rc = hp_priv_system(err, ENOMEM, "cannot read %s", path);
    if (rc)
        hp_journal_reader_close(reader);
    return rc;
}

enum finding {
    WHOLE,
    SHORT, /* the file ends before the record does */
    WRONG,
    UNREADABLE, /* see errno */
};

static enum finding read_record(struct hp_journal_reader *reader, struct record_head *head)
{
    if (fread(head, sizeof *head, 1, reader->file) != 1)
        return ferror(reader->file) ? UNREADABLE : SHORT;
    if (head->head_checksum != head_checksum(head) || head->sequence != reader->sequence + 1 ||
        head->size_bytes > HP_JOURNAL_MAX_SIZE_BYTES)
        return WRONG;
    if (head->size_bytes >= reader->room_bytes) {
        free(reader->bytes);
        reader->bytes = malloc(head->size_bytes + (size_t)1);
        reader->room_bytes = reader->bytes ? head->size_bytes + (size_t)1 : 0;
        if (!reader->bytes)
            return UNREADABLE;
    }
    if (fread(reader->bytes, 1, head->size_bytes, reader->file) != head->size_bytes)
        return ferror(reader->file) ? UNREADABLE : SHORT;
    return head->checksum == hp_priv_crc32c(reader->bytes, head->size_bytes) ? WHOLE : WRONG;
}

/* Goes back to after the last whole record, and forgets what stdio has read ahead. */
static void step_back(struct hp_journal_reader *reader)
{
    clearerr(reader->file);
    fflush(reader->file);
    fseeko(reader->file, (off_t)reader->offset_bytes, SEEK_SET);
}

static bool later_record_follows(struct hp_journal_reader *reader)
{
    struct record_head head = {0};
    unsigned char *window = (unsigned char *)&head;
    bool found = false;
    step_back(reader);
    for (int byte; !found && (byte = getc_unlocked(reader->file)) != EOF;) {
        memmove(window, window + 1, sizeof head - 1);
        window[sizeof head - 1] = (unsigned char)byte;
        found = head.sequence > reader->sequence + 1 && head.head_checksum == head_checksum(&head);
    }
    return found;
}

static bool is_damage(struct hp_journal_reader *reader, const struct journal_header *header,
                      uint64_t file_bytes)
{
    if (reader->offset_bytes < header->synced_bytes)
        return file_bytes >= header->synced_bytes || later_record_follows(reader);

    /* A power cut takes the buffer, and keeps any of the unsynced pages, in no order. */
    bool power_cut = header->unclosed &&
                     access(hp_priv_journal_buffer_path(fileno(reader->file), header).text, F_OK);
    return !power_cut && later_record_follows(reader);
}

/* Returns 0 for the end of the journal, or an error. */
static int stop(struct hp_journal_reader *reader, enum finding finding, struct hp_error *err)
{
    struct journal_header header;
    struct stat status;
    if (finding == UNREADABLE || fstat(fileno(reader->file), &status))
        return hp_priv_system(err, errno, "cannot read %s", reader->path);
    int rc = hp_priv_journal_read_header(fileno(reader->file), reader->path, &header, err);
    if (rc)
        return rc;

    uint64_t file_bytes = (uint64_t)status.st_size;
    if (finding == WRONG && is_damage(reader, &header, file_bytes)) {
        hp_error_set(err, -EPROTO, HP_CAUSE_FORMAT, NULL,
                     "%s is damaged at record %" PRIu64 ", byte %" PRIu64 " of %" PRIu64,
                     reader->path, reader->sequence + 1, reader->offset_bytes, file_bytes);
        hp_priv_advise(err,
                       "restore it from a copy, or give up the records from there on with "
                       "`truncate -s %" PRIu64 "`",
                       reader->offset_bytes);
        return -EPROTO;
    }
    reader->cut_bytes = file_bytes > reader->offset_bytes ? file_bytes - reader->offset_bytes : 0;
    reader->unclosed = header.unclosed;
    return 0;
}

int hp_journal_reader_next(struct hp_journal_reader *reader, struct hp_journal_record *record,
                           struct hp_error *err)
{
    struct record_head head;
    enum finding finding = read_record(reader, &head);
    if (finding == WRONG) {
        /* A new writer may have replaced a torn tail of which stdio still held a part. */
        step_back(reader);
        finding = read_record(reader, &head);
    }
    if (finding != WHOLE) {
        int rc = stop(reader, finding, err);
        step_back(reader);
        return rc;
    }
    reader->offset_bytes += sizeof head + head.size_bytes;
    *record = (struct hp_journal_record){++reader->sequence, reader->bytes, head.size_bytes};
    return 1;
}

void hp_journal_reader_close(struct hp_journal_reader *reader)
{
    if (reader->file)
        fclose(reader->file);
    free(reader->path);
    free(reader->bytes);
    *reader = (struct hp_journal_reader){0};
}
