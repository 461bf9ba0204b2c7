#include "runtime/journal/buffer.h"

#include "base/units.h"
#include "os/shared.h"

#include <dirent.h>
#include <inttypes.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#define PREFIX "hotpath-journal-"
#define NOTE_MAGIC "HPJNOTE"
#define NOTE_VERSION 1

_Static_assert(sizeof(struct buffer_note) == 4096, "the file format fixes the note");

static struct file_identity identify(int fd, const char *path)
{
    struct statx status;
    if (statx(fd, path, AT_EMPTY_PATH, STATX_INO | STATX_BTIME, &status))
        return (struct file_identity){0};
    uint64_t birth_ns = (uint64_t)status.stx_btime.tv_sec * NS_PER_S + status.stx_btime.tv_nsec;
    return (struct file_identity){makedev(status.stx_dev_major, status.stx_dev_minor),
                                  status.stx_ino, status.stx_mask & STATX_BTIME ? birth_ns : 0};
}

void hp_priv_journal_make_note(struct buffer_note *note, int fd, uint64_t journal_id,
                               const char *absolute_path, const char *real_path)
{
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s", real_path);
    *note =
        (struct buffer_note){.magic = NOTE_MAGIC,
                             .version = NOTE_VERSION,
                             .file = identify(fd, ""),
                             .folder = identify(fd, dirname(folder)),
                             .journal_id = journal_id,
                             .name_checksum = hp_priv_crc32c(absolute_path, strlen(absolute_path))};
    memcpy(note->path, real_path, strnlen(real_path, sizeof note->path - 1));
}

static struct buffer_path path_of(uint64_t inode, uint64_t id)
{
    struct buffer_path path;
    snprintf(path.text, sizeof path.text, HP_PRIV_SHM_DIR PREFIX "%" PRIu64 "-%016" PRIx64, inode,
             id);
    return path;
}

struct buffer_path hp_priv_journal_buffer_path(int fd, const struct journal_header *header)
{
    return path_of(identify(fd, "").inode, header->buffer_id);
}

static bool parse_name(const char *name, struct found_buffer *buffer)
{
    char *rest;
    if (strncmp(name, PREFIX, strlen(PREFIX)) != 0)
        return false;
    buffer->inode = strtoull(name + strlen(PREFIX), &rest, 10);
    buffer->id = *rest ? strtoull(rest + 1, NULL, 16) : 0;
    buffer->path = path_of(buffer->inode, buffer->id);
    return !strcmp(buffer->path.text + strlen(HP_PRIV_SHM_DIR), name);
}

static off_t note_offset(int fd)
{
    return lseek(fd, 0, SEEK_END) - (off_t)sizeof(struct buffer_note);
}

static void examine(struct found_buffer *buffer)
{
    struct buffer_note *note = &buffer->note;
    int fd = open(buffer->path.text, O_RDONLY | HP_PRIV_SHARED_FLAGS);
    buffer->is_live = fd >= 0 && hp_priv_shared_is_held(fd, HP_END_PRODUCER);
    buffer->has_note = fd >= 0 && pread(fd, note, sizeof *note, note_offset(fd)) == sizeof *note &&
                       !memcmp(note->magic, NOTE_MAGIC, sizeof note->magic) &&
                       note->version == NOTE_VERSION && !note->path[sizeof note->path - 1];
    if (fd >= 0)
        close(fd);
}

bool hp_priv_journal_examine_buffer(const char *name, struct found_buffer *buffer)
{
    bool is_buffer = parse_name(name, buffer);
    if (is_buffer)
        examine(buffer);
    return is_buffer;
}

bool hp_priv_journal_visit_buffers(const uint64_t *id,
                                   bool (*visit)(const struct found_buffer *buffer, void *context),
                                   void *context)
{
    DIR *folder = opendir(HP_PRIV_SHM_DIR);
    bool stopped = false;
    for (struct dirent *entry; folder && !stopped && (entry = readdir(folder));) {
        struct found_buffer buffer;
        if (!parse_name(entry->d_name, &buffer) || (id && buffer.id != *id))
            continue;
        examine(&buffer);
        stopped = visit(&buffer, context);
    }
    if (folder)
        closedir(folder);
    return stopped;
}

static bool keep(const struct found_buffer *buffer, void *kept)
{
    *(struct found_buffer *)kept = *buffer;
    return true;
}

bool hp_priv_journal_find_buffer(const struct journal_header *header, struct found_buffer *buffer)
{
    return hp_priv_journal_visit_buffers(&header->buffer_id, keep, buffer);
}

bool hp_priv_journal_owns_buffer(int fd, const struct found_buffer *buffer)
{
    struct file_identity file = identify(fd, "");
    return buffer->has_note ? is_same_file(&file, &buffer->note.file) : file.inode == buffer->inode;
}

bool hp_priv_journal_buffer_has_file(const struct found_buffer *buffer)
{
    struct journal_header header;
    return hp_priv_journal_peek_header(buffer->note.path, &header) &&
           header.buffer_id == buffer->id;
}

ssize_t hp_priv_journal_write_note(int fd, const struct buffer_note *note)
{
    return pwrite(fd, note, sizeof *note, note_offset(fd));
}

ssize_t hp_priv_journal_set_stage(int fd, enum buffer_stage stage)
{
    const uint32_t word = stage;
    return pwrite(fd, &word, sizeof word,
                  note_offset(fd) + (off_t)offsetof(struct buffer_note, stage));
}
