/* The ITCH messages in a capture of MoldUDP64, whatever their addresses.
 *
 * A file cannot be asked again, so this is simpler than the live feed: each session runs from its
 * first packet, old messages are dropped, and gaps are counted and jumped.
 */
#ifndef CAPTURE_H
#define CAPTURE_H

#include "nasdaq/mold.h"

#include <hotpath/arena.h>
#include <hotpath/port.h>

#include <stdio.h>

#define CAPTURE_SESSIONS 256

struct capture {
    struct hp_port *port;
    struct hp_arena arena;
    struct hp_packet packet;
    struct mold run;
    uint64_t messages_missing, not_mold;
    size_t session_count;
    struct capture_session {
        char name[MOLD_SESSION_BYTES];
        uint64_t next;
    } sessions[CAPTURE_SESSIONS];
};

/* By a file's first four bytes: pcap in either byte order and precision, or pcapng. */
static inline bool is_capture(uint32_t magic)
{
    return magic == 0xA1B2C3D4 || magic == 0xD4C3B2A1 || magic == 0xA1B23C4D ||
           magic == 0x4D3CB2A1 || magic == 0x0A0D0D0A;
}

/* Needs a zeroed capture, and takes over the stream. The other calls are as those of itch_file.h.
 */
int capture_open(struct capture *capture, FILE *stream, const char *path, struct hp_error *err);
int capture_next(struct capture *capture, struct span *message, struct hp_error *err);
uint64_t capture_skipped(const struct capture *capture);
void capture_close(struct capture *capture);

#endif
