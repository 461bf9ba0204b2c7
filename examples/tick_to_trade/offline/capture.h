/* The messages of one session in a capture, whatever their addresses, each once and in
 * order. Other traffic is skipped. Two feeds are never mixed.
 *
 * A file cannot be asked again. So a gap that is still open at the end, or when too much is held
 * beyond it, is counted and jumped.
 */
#ifndef CAPTURE_H
#define CAPTURE_H

#include "engine/sequencer.h"

#include <hotpath/arena.h>
#include <hotpath/port.h>

#include <stdio.h>

#define OPENING_MESSAGES 256

struct capture {
    const struct feed_format *const *formats; /* that it may have, up to a NULL */
    const struct feed_format *format;         /* of its session, once that has started */
    struct hp_port *port;
    struct hp_arena arena;
    struct hp_packet packet;
    const char *path;
    const char *wanted; /* a session's name, so that others are skipped rather than refused */
    bool has_others;
    bool started;   /* a packet of the session has come */
    bool ended;     /* the file has no more frames */
    bool ambiguous; /* it was refused for having two feeds */
    struct session_name session;
    struct session_name other_session; /* the latest that was skipped, for a message */
    const struct feed_format *other_format;
    struct fingerprint *fingerprints;
    uint32_t opening[OPENING_MESSAGES]; /* the checksums of the first messages, or 0 */
    struct sequencer sequencer;
    uint64_t not_ours;
    uint64_t missing, gaps, first_missing;
    uint64_t bytes_ahead;   /* of all packets that came beyond a gap */
    uint64_t filling_until; /* a value of bytes_ahead: see sequence() */
};

/* By a file's first four bytes: pcap in either byte order and precision, or pcapng. */
static inline bool is_capture(uint32_t magic)
{
    return magic == 0xA1B2C3D4 || magic == 0xD4C3B2A1 || magic == 0xA1B23C4D ||
           magic == 0x4D3CB2A1 || magic == 0x0A0D0D0A;
}

/* Needs a zeroed capture, and takes over the stream. These are as the calls of feed_file.h. */
int capture_open(struct capture *capture, const struct feed_format *const *formats, FILE *stream,
                 const char *path, const char *session, struct hp_error *err);
int capture_next(struct capture *capture, struct run *run, struct hp_error *err);
void capture_close(struct capture *capture);

/* Frames that were not of the session. */
uint64_t capture_skipped(const struct capture *capture);

/* At the end: 0, or -ENODATA if any message of the session so far was missing. */
int capture_check_whole(const struct capture *capture, struct hp_error *err);

#endif
