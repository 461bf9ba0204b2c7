/* A journal's buffer in /dev/shm, and how a buffer and its file find each other.
 *
 * The file's header has the buffer's random id, which a move or a copy keeps. The buffer has a note
 * that says which file it was made for, and where that file was.
 */
#ifndef HP_LIB_JOURNAL_BUFFER_H
#define HP_LIB_JOURNAL_BUFFER_H

#include "runtime/journal/format.h"

struct buffer_path {
    char text[80];
};

/* Inode numbers are used again, so the time of birth is part of it, where that is known. */
struct file_identity {
    uint64_t device, inode, birth_ns;
};

enum buffer_stage {
    BUFFER_UNUSED, /* the open that made it has not finished, or the journal has been closed */
    BUFFER_IN_USE,
    BUFFER_REPORTED, /* it has lost its file, and an open has said so */
};

/* The last page of a buffer's file: see docs/reference/formats.md. */
struct buffer_note {
    char magic[8];
    uint32_t version;
    uint32_t stage;
    struct file_identity file, folder;
    uint64_t journal_id;
    uint32_t name_checksum; /* of the absolute path with its links unresolved */
    char path[4020];        /* with its links resolved */
};

struct found_buffer {
    struct buffer_path path;
    uint64_t id;
    bool is_live;  /* a writer has it open */
    bool has_note; /* false for a buffer of release 0.2, or of another user */
    struct buffer_note note;
    uint64_t inode; /* from its name */
};

/* The note for a new buffer of the journal that is open as fd. */
void hp_priv_journal_make_note(struct buffer_note *note, int fd, uint64_t journal_id,
                               const char *absolute_path, const char *real_path);

/* The name for a new buffer of that journal. */
struct buffer_path hp_priv_journal_buffer_path(int fd, const struct journal_header *header);

/* Fills buffer, if name is that of a buffer's file in /dev/shm. */
bool hp_priv_journal_examine_buffer(const char *name, struct found_buffer *buffer);

/* Calls visit for each buffer of the host, or only for the one with *id, until it returns true.
 * Returns whether it did.
 */
bool hp_priv_journal_visit_buffers(const uint64_t *id,
                                   bool (*visit)(const struct found_buffer *buffer, void *context),
                                   void *context);

/* Finds the buffer that a header names. */
bool hp_priv_journal_find_buffer(const struct journal_header *header, struct found_buffer *buffer);

/* Whether the buffer was made for the very file that is open as fd, and not for a twin of it. */
bool hp_priv_journal_owns_buffer(int fd, const struct found_buffer *buffer);

/* Whether the buffer's file is still where its writer last saw it. The buffer must have a note. */
bool hp_priv_journal_buffer_has_file(const struct found_buffer *buffer);

/* fd is the buffer's. Both return as pwrite() does. */
ssize_t hp_priv_journal_write_note(int fd, const struct buffer_note *note);
ssize_t hp_priv_journal_set_stage(int fd, enum buffer_stage stage);

static inline bool is_same_file(const struct file_identity *a, const struct file_identity *b)
{
    return a->device == b->device && a->inode == b->inode && a->birth_ns == b->birth_ns;
}

#endif
