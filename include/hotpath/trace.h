/* Stamps for each request, so that a slow one can be taken apart afterwards.
 *
 * A request passes up to eight marks, in order. A stage is the time up to a mark from the one
 * before it, and has the name of the mark that ends it. The hot thread only copies the stamps into
 * a ring. When that is full, the request is dropped from the trace and counted. Each mark also
 * notes which thread set it, so set it on the thread that took the stamp.
 *
 * Threads: one at a time ends requests, and one makes the cold calls. Any may stamp a request.
 * Lifetime: the arena owns the memory, and the clock must outlast it. A saved trace must be closed.
 */
#ifndef HP_TRACE_H
#define HP_TRACE_H

#include <hotpath/process.h>
#include <hotpath/ring.h>

#include <stdio.h>

HP_BEGIN_DECLS

#define HP_TRACE_MAX_MARKS 8
#define HP_TRACE_NAME_BYTES 32 /* with the terminating 0 */

enum hp_outcome {
    HP_OUTCOME_COMPLETED,
    HP_OUTCOME_REJECTED,
    HP_OUTCOME_TIMED_OUT,
    HP_OUTCOME_ERROR,
};

/* A request on its way: a plain value, which may go through a ring. Set id at any time. If a
 * mark was set from another thread's stamp, put that thread's hp_recorder.thread in threads.
 */
struct hp_request {
    uint64_t id;
    uint64_t stamps[HP_TRACE_MAX_MARKS];
    uint32_t foreign;
    uint32_t outcome;
    uint32_t threads[HP_TRACE_MAX_MARKS];
};

/* A request that has ended. The first three fields are its identity. */
struct hp_trace_record {
    uint32_t instance;
    uint64_t generation;
    uint64_t id;
    enum hp_outcome outcome;
    unsigned foreign;                      /* a bit for each mark set by hp_request_mark_ns() */
    uint64_t marks_ns[HP_TRACE_MAX_MARKS]; /* monotonic; 0 for a mark that it did not pass */
    uint64_t wall_offset_ns;               /* added to a mark, it gives ns since 1970 UTC */
    uint64_t dropped;                      /* by this generation so far */
    uint32_t threads[HP_TRACE_MAX_MARKS];  /* who set each mark, as in its events; 0 if not known */
};

struct hp_trace_marks {
    unsigned count;
    char names[HP_TRACE_MAX_MARKS][HP_TRACE_NAME_BYTES];
};

struct hp_trace_opts {
    size_t capacity;     /* requests that can wait to be read, at 128 bytes each; 0 means 4,096 */
    uint32_t instance;   /* tells apart copies of a program that run at once */
    uint64_t generation; /* tells apart its lives, whose ids repeat; 0 means the time of init */
};

struct hp_priv_output;

/* Read marks; the rest is private. */
struct hp_trace {
    struct hp_ring ring;
    const struct hp_clock *clock;
    struct hp_trace_marks marks;
    struct hp_trace_opts opts;
    struct hp_priv_output *output;
    uint64_t unsaved;
};

/* Cold. The arena bytes that hp_trace_init() needs at most, or 0 if it would refuse the options. */
size_t hp_trace_footprint(const struct hp_trace_opts *opts);

/* Cold. names has 1 to 8 different names and then NULL; a mark is its index there.
 * opts and err may be NULL. Returns 0, -EINVAL or -ENOSPC.
 */
HP_MUST_USE int hp_trace_init(struct hp_trace *trace, struct hp_arena *arena,
                              const struct hp_clock *clock, const char *const *names,
                              const struct hp_trace_opts *opts, struct hp_error *err);

/* Hot. */
static inline void hp_request_begin(struct hp_request *request, uint64_t id)
{
    /* In parts, since gcc clears the whole with `rep stos`, which takes longer than all the marks.
     */
    request->id = id;
    memset(request->stamps, 0, sizeof request->stamps);
    request->foreign = request->outcome = 0;
    memset(request->threads, 0, sizeof request->threads);
}

/* Hot. The request passed this mark at these ticks of the trace's clock. Marks above 7 are ignored.
 */
static inline void hp_request_mark(struct hp_request *request, unsigned mark, uint64_t ticks)
{
    if (mark >= HP_TRACE_MAX_MARKS)
        return;
    request->stamps[mark] = ticks;
    request->threads[mark] = hp_priv_thread_number();
    request->foreign &= ~(1u << mark);
}

/* Hot. Likewise for a time that this thread did not take, such as the kernel's arrival stamp or a
 * pacer's due time.
 */
static inline void hp_request_mark_ns(struct hp_request *request, unsigned mark,
                                      uint64_t monotonic_ns)
{
    if (mark >= HP_TRACE_MAX_MARKS)
        return;
    request->stamps[mark] = monotonic_ns;
    request->threads[mark] = hp_priv_thread_number();
    request->foreign |= 1u << mark;
}

/* Hot. Hands a copy to the reading thread. */
static inline void hp_trace_end(struct hp_trace *trace, const struct hp_request *request,
                                enum hp_outcome outcome)
{
    struct hp_request *slot = (struct hp_request *)hp_ring_reserve(&trace->ring.producer);
    if (HP_UNLIKELY(!slot))
        return;
    *slot = *request;
    slot->outcome = (uint32_t)outcome;
    hp_ring_commit(&trace->ring.producer);
}

/* Cold. From now on, what is read is also added to this file. One that an earlier generation left
 * is continued after its last whole record; one of version 1 is first rewritten in today's.
 * Returns 0, or leaves the file alone and returns:
 *   -EPROTO  it is no trace, or of a newer version
 *   -EEXIST  it has other marks
 *   -EBUSY   another trace is being saved to it, or this one to another
 */
HP_MUST_USE int hp_trace_save(struct hp_trace *trace, const char *path, struct hp_error *err);

/* Cold. Takes the oldest request. False if there is none; all before it are then in the file. */
HP_MUST_USE bool hp_trace_read(struct hp_trace *trace, struct hp_trace_record *record);

/* Cold. Reads what was waiting, for the sake of the file alone. Returns 0, or -errno while the file
 * cannot be written: 256 KiB of requests then wait for a later call, and the rest are dropped.
 */
int hp_trace_drain(struct hp_trace *trace);

/* Cold, from any thread. Exact: those that found the ring full, or could not be saved. */
uint64_t hp_trace_dropped(const struct hp_trace *trace);

/* Cold. Saves what is unread and closes the file. Returns 0, or -errno if a failed write has cost
 * any request. Harmless on a trace that is not saved or all zero, and in a forked child.
 */
HP_MUST_USE int hp_trace_close(struct hp_trace *trace, struct hp_error *err);

/* Cold. The stage that ends at mark, from the latest stamp of the marks before it. False
 * if there are not two such stamps, in order: a stage is then absent, not zero.
 */
HP_MUST_USE bool hp_trace_stage_ns(const struct hp_trace_record *record, unsigned mark,
                                   uint64_t *stage_ns);

/* Cold. The sum of its stages. False if it has none. */
HP_MUST_USE bool hp_trace_total_ns(const struct hp_trace_record *record, uint64_t *total_ns);

/* Reads a saved trace. Read marks and cut; the rest is private. */
struct hp_trace_reader {
    struct hp_trace_marks marks;
    bool cut; /* set at the end: the file stops within a record, as after a crash */
    FILE *file;
    uint64_t count;
    uint32_t version;
};

/* Cold. Returns 0, -ENOENT and the like, or -EPROTO for a file that is foreign or newer. */
HP_MUST_USE int hp_trace_reader_open(struct hp_trace_reader *reader, const char *path,
                                     struct hp_error *err);

/* Cold. Returns 1, 0 at the end, or -errno; after -EPROTO, for a damaged record, it can go on. */
HP_MUST_USE int hp_trace_reader_next(struct hp_trace_reader *reader, struct hp_trace_record *record,
                                     struct hp_error *err);

/* Cold. */
void hp_trace_reader_close(struct hp_trace_reader *reader);

HP_END_DECLS

#endif
