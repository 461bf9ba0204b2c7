/* What the journal's suites share. Each record holds its own sequence. */
#ifndef JOURNAL_FIXTURE_H
#define JOURNAL_FIXTURE_H

#include "test.h"

#include "runtime/journal/buffer.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define HEADER_BYTES sizeof(struct journal_header)
#define RECORD_BYTES (sizeof(struct record_head) + sizeof(uint64_t))

extern struct hp_journal journal;
extern const char *path;
extern const struct hp_journal_opts small;

/* Sets path, and sees to it that the test leaves no buffer. */
void name_it(void);

struct buffer_path buffer_path(void);
off_t file_bytes(void);

void append(uint64_t count);
void write_closed(uint64_t count);

/* For run_in_child(). Leaves 1 to 3 synced, 4 to 6 written, and 7 to 8 in the buffer. */
void crash(void);

/* Opens the journal, checks what the open found, adds a record and closes. */
void reopen(uint64_t sequence, uint64_t recovered, uint64_t cut_bytes, bool incomplete);

/* Returns how many records there are, or the error. */
int64_t read_all(void);

void flip(size_t offset_bytes);
void copy_golden(const char *name, const char *to);

/* Runs a command in the test's folder, with the journal's path in $j. */
void shell(const char *command);

#endif
