#include "runtime/journal/format.h"

#include "base/fail.h"
#include "os/shared.h"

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

bool hp_priv_journal_peek_header(const char *path, struct journal_header *header)
{
    int fd = open(path, O_RDONLY | HP_PRIV_SHARED_FLAGS);
    bool found = fd >= 0 && !hp_priv_journal_read_header(fd, path, header, NULL);
    if (fd >= 0)
        close(fd);
    return found;
}
