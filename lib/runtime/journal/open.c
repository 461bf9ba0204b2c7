/* Opening a journal. The file changes only after all that may refuse the open has agreed to it. */
#include "runtime/journal/open.h"

#include "base/fail.h"
#include "os/os.h"
#include "primitives/ring/shape.h"
#include "runtime/journal/recover.h"

#include <fcntl.h>
#include <libgen.h>
#include <stdlib.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#define DEFAULT_MAX_SIZE_BYTES ((size_t)64 << 10)
#define DEFAULT_CAPACITY_BYTES ((size_t)1 << 20)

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

static int draw_id(const struct hp_priv_journal *self, uint64_t *id, struct hp_error *err)
{
    return getrandom(id, sizeof *id, 0) < 0
               ? hp_priv_system(err, errno, "cannot draw an id for %s", self->path)
               : 0;
}

/* A power cut could take a name that is new, whether this open or a move has made it. */
static int sync_folder(const struct recovery *recovery, struct hp_error *err)
{
    const struct hp_priv_journal *self = recovery->journal;
    char path[PATH_MAX];
    int fd = open(dirname(memcpy(path, self->real_path, sizeof path)), O_RDONLY | O_CLOEXEC);
    bool failed = fd < 0 ? errno != EACCES || !recovery->has_header : fsync(fd) && errno != EINVAL;
    int rc = failed ? hp_priv_system(err, errno, "cannot sync the folder of %s", self->path) : 0;
    if (fd >= 0)
        close(fd);
    return rc;
}

static int make_buffer(struct recovery *recovery, const struct hp_journal_opts *opts,
                       struct hp_error *err)
{
    struct hp_priv_journal *self = recovery->journal;
    const struct hp_priv_ring_request request = {.name = self->buffer_path.text,
                                                 .end = HP_END_PRODUCER,
                                                 .size_bytes = opts->max_size_bytes,
                                                 .capacity = opts->capacity_bytes,
                                                 .opts =
                                                     &(struct hp_ring_opts){.memory = opts->memory},
                                                 .trailer = &recovery->note,
                                                 .trailer_bytes = sizeof recovery->note};
    return hp_priv_msgring_open(&self->buffer, request, err);
}

/* Makes the file name the new buffer. If that fails, the file is left closed. */
static int start(struct hp_priv_journal *self, uint64_t buffer_id, struct hp_error *err)
{
    struct journal_header closed = self->header;
    self->header.buffer_id = buffer_id;
    self->header.buffer_sequence = self->written_sequence + 1;
    self->header.unclosed = true;
    int rc = hp_priv_journal_write_header(self, err);
    if (!rc && !(rc = hp_priv_journal_flush(self, err)) &&
        hp_priv_journal_set_stage(self->buffer.link.fd, BUFFER_IN_USE) < 0)
        rc = hp_priv_system(err, errno, "cannot write %s", self->buffer_path.text);
    if (rc) {
        self->header = closed;
        hp_priv_journal_write_header(self, NULL);
        return rc;
    }
    /* Both ends share one mapping, since a second would count against the memlock limit again. */
    self->buffer.consumer = hp_priv_msgring_walker(&self->buffer);
    self->buffer.link.header->synced = self->written_sequence;
    return 0;
}

static int take_over(struct recovery *recovery, const struct hp_journal_opts *opts,
                     struct hp_error *err)
{
    struct hp_priv_journal *self = recovery->journal;
    struct journal_header next;
    struct hp_error why;
    int rc = draw_id(self, &next.buffer_id, err);
    if (rc || (rc = sync_folder(recovery, err)))
        return rc;
    self->buffer_path = hp_priv_journal_buffer_path(self->file.fd, &next);

    /* /dev/shm may have room for the new buffer only once the old one has gone. */
    rc = make_buffer(recovery, opts, &why);
    bool lacks_room = rc == -ENOSPC && *recovery->buffer_to_go.text;
    if (rc && !lacks_room)
        return hp_priv_fail(err, rc, why.cause, why.fix, "%s", why.what);
    rc = hp_priv_journal_repair(recovery, err);
    if (!rc && lacks_room)
        rc = make_buffer(recovery, opts, err);
    if (!rc)
        rc = start(self, next.buffer_id, err);
    if (rc)
        unlink(self->buffer_path.text);
    return rc;
}

static int open_claimed(struct recovery *recovery, const struct hp_journal_opts *opts,
                        struct hp_error *err)
{
    struct hp_priv_journal *self = recovery->journal;
    const struct hp_error *why = &recovery->found.why;
    int rc = 0;
    if (!realpath(self->path, self->real_path) ||
        !(self->absolute_path = hp_priv_absolute_path(self->path)))
        return hp_priv_system(err, errno, "cannot find the folder of %s", self->path);
    if (!recovery->has_header) {
        memcpy(self->header.magic, hp_priv_journal_format.magic, sizeof self->header.magic);
        self->header.version = hp_priv_journal_format.version;
        rc = draw_id(self, &self->header.journal_id, err);
    }
    hp_priv_journal_make_note(&recovery->note, self->file.fd, self->header.journal_id,
                              self->absolute_path, self->real_path);
    memcpy(self->noted_path, self->real_path, sizeof self->noted_path);
    if (rc || (rc = hp_priv_journal_examine(recovery, err)))
        return rc;
    if (recovery->found.incomplete && opts->refuse_incomplete)
        return hp_priv_fail(err, why->code, why->cause, why->fix, "%s", why->what);
    if (!(rc = take_over(recovery, opts, err)))
        hp_priv_journal_settle_strays(recovery);
    return rc;
}

int hp_priv_journal_open(struct hp_journal *journal, const char *path,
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
    struct hp_priv_journal *self = aligned_alloc(_Alignof(struct hp_priv_journal), sizeof *self);
    if (!self)
        return hp_priv_system(err, ENOMEM, "cannot open %s", path);
    *self = (struct hp_priv_journal){.holders = 1, .lock = PTHREAD_MUTEX_INITIALIZER};
    memcpy(self->path, path, strlen(path) + 1);

    int found =
        hp_priv_records_claim(&self->file, path, &hp_priv_journal_format, &self->header, err);
    struct recovery recovery = {.journal = self, .existed = existed, .has_header = found > 0};
    rc = found < 0 ? found : open_claimed(&recovery, &chosen, err);
    hp_msgring_close(&recovery.old_buffer);
    if (rc) {
        if (!found && !existed)
            unlink(self->real_path);
        hp_priv_journal_free(self);
        return rc;
    }
    *journal = (struct hp_journal){.ring = self->buffer,
                                   .sequence = self->written_sequence,
                                   .synced = &self->buffer.link.header->synced,
                                   .recovery = recovery.found,
                                   .cold = self};
    return 0;
}

void hp_priv_journal_close_files(struct hp_priv_journal *self)
{
    hp_msgring_close(&self->buffer);
    hp_priv_records_release(&self->file);
}

void hp_priv_journal_free(struct hp_priv_journal *self)
{
    hp_priv_journal_close_files(self);
    free(self->absolute_path);
    free(self->batch);
    free(self);
}
