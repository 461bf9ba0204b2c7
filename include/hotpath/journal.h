/* A file of numbered, checksummed records, to which a hot thread appends with plain stores.
 *
 * An append goes into a buffer: a message ring in /dev/shm, which outlives the process. A cold
 * thread drains that into the file. So a record survives kill -9 from the moment it is committed,
 * and the next open puts it in the file. After a power cut, all up to the last sync is there.
 *
 * Every committed record is in the file, or the first call that can know says that it may not be.
 *
 * Threads: one at a time makes the hot calls. Drains, syncs and the close may come from any
 * threads, and take turns. Any number of readers.
 * Lifetime: from hp_journal_open() to hp_journal_close(). A forked child must not use it.
 */
#ifndef HP_JOURNAL_H
#define HP_JOURNAL_H

#include <hotpath/msgring.h>

#include <stdio.h>

HP_BEGIN_DECLS

#define HP_JOURNAL_MAX_SIZE_BYTES ((size_t)16 << 20)

struct hp_journal_opts {
    size_t max_size_bytes;       /* of a record; 0 means 64 KiB */
    size_t capacity_bytes;       /* of the buffer, where up to 56 bytes take 64; 0 means 1 MiB */
    struct hp_arena_opts memory; /* the buffer's node, and whether unlocked will do */
    bool refuse_incomplete;      /* fail the open, rather than set recovery.incomplete */
};

/* What an open found. All zero for a new journal, and for one that was closed. */
struct hp_journal_recovery {
    uint64_t recovered; /* records that a dead writer had left in the buffer */
    uint64_t cut_bytes; /* of a torn tail */
    /* Committed records may be missing: the buffer is gone, as after a power cut, or something has
     * shortened or replaced the file. Each open says so again, until a program has gone on to
     * commit a record or to call hp_journal_close().
     */
    bool incomplete;
    struct hp_error why; /* if it is incomplete, what was found */
};

struct hp_priv_journal;

/* Read recovery and ring.memory, and sequence on the appending thread. The rest is private. */
struct hp_journal {
    struct hp_msgring ring;
    HP_ALIGNED(HP_APART_BYTES) uint64_t sequence; /* of the last record; the first is 1 */
    HP_ALIGNED(HP_APART_BYTES) const uint64_t *synced;
    struct hp_journal_recovery recovery;
    struct hp_priv_journal *cold;
};

/* Cold, in time that grows with the file. Makes the journal, or checks and recovers it and goes on
 * after its last record. A failed open loses no record, and hides no loss from the next open.
 * The handle must not be open. opts and err may be NULL. Returns 0, -errno, an arena's error, or:
 *   -EBUSY    a live process is writing it
 *   -EPROTO   it is foreign, of a newer version or damaged before its tail; it is left alone
 *   -ENODATA  it is incomplete, and opts refuses that; it is left alone
 *   -ENOSPC   the disk or /dev/shm is full
 */
HP_MUST_USE int hp_journal_open(struct hp_journal *journal, const char *path,
                                const struct hp_journal_opts *opts, struct hp_error *err);

/* The draining core was the last to hold the buffer's lines, so a burst would wait for each. */
static inline void hp_priv_journal_count(struct hp_journal *journal)
{
    const struct hp_msgring_producer *producer = &journal->ring.producer;
    hp_priv_prefetch_for_write(hp_priv_msgring_mark(&producer->view, producer->next + 2048));
    journal->sequence++;
}

/* Hot. As hp_msgring_reserve(). A reservation is dropped by not committing it. */
HP_MUST_USE static inline enum hp_room hp_journal_reserve(struct hp_journal *journal,
                                                          size_t size_bytes, void **record)
{
    return hp_msgring_reserve(&journal->ring.producer, size_bytes, record);
}

/* Hot. Commits the first size_bytes of the reservation. False if that is more than is reserved. */
static inline bool hp_journal_commit(struct hp_journal *journal, size_t size_bytes)
{
    bool committed = hp_msgring_commit(&journal->ring.producer, size_bytes);
    if (HP_LIKELY(committed))
        hp_priv_journal_count(journal);
    return committed;
}

/* Hot. Copies a record in and commits it. Any answer but HP_ROOM_OK means that it was not taken.
 * The buffer stays full for as long as the disk does.
 */
HP_MUST_USE static inline enum hp_room hp_journal_append(struct hp_journal *journal,
                                                         const void *record, size_t size_bytes)
{
    enum hp_room answer = hp_msgring_push(&journal->ring.producer, record, size_bytes);
    if (HP_LIKELY(answer == HP_ROOM_OK))
        hp_priv_journal_count(journal);
    return answer;
}

/* Cold. Writes what is committed to the file, where readers see it. What could not be written
 * stays in the buffer for the next call. Returns 0, -errno such as -ENOSPC, or:
 *   -ESTALE  the file has been removed, replaced, cut or moved to another file system
 *   -ENOENT  the records were written, but the buffer has been removed and protects no later ones
 */
HP_MUST_USE int hp_journal_drain(struct hp_journal *journal, struct hp_error *err);

/* Cold. Drains, and waits for the disk. Returns as hp_journal_drain() does. Once the disk has
 * failed a sync, every drain and sync fails until the journal has been closed and opened again.
 */
HP_MUST_USE int hp_journal_sync(struct hp_journal *journal, struct hp_error *err);

/* Hot, from any thread. The sequence of the last record that a power cut cannot take. */
static inline uint64_t hp_journal_synced(const struct hp_journal *journal)
{
    return journal->synced ? __atomic_load_n(journal->synced, __ATOMIC_RELAXED) : 0;
}

/* Cold, once the hot calls have ended. Waits for any drain or sync that is under way, syncs,
 * removes the buffer and closes. Returns 0, or -errno having closed all the same and kept the
 * buffer for the next open. Harmless if all zero.
 */
HP_MUST_USE int hp_journal_close(struct hp_journal *journal, struct hp_error *err);

/* For the C++ handle. Neither close shows that the program has accepted a loss. */
void hp_priv_journal_leave(struct hp_journal *journal);
HP_MUST_USE int hp_priv_journal_reopen(struct hp_journal *journal, const char *path,
                                       const struct hp_journal_opts *opts, struct hp_error *err);

struct hp_journal_record {
    uint64_t sequence;
    const void *bytes; /* aligned as by malloc(), and valid until the reader's next call */
    size_t size_bytes;
};

struct hp_priv_journal_reader;

/* Read the first two fields, which are set at the end; the rest is private. */
struct hp_journal_reader {
    uint64_t cut_bytes; /* after the last whole record: a torn tail, or a write under way */
    bool unclosed;      /* a writer is running or has died, so its buffer may hold more */
    struct hp_priv_journal_reader *self;
};

/* Cold. Reads from the first record, in any process, whether or not the journal is being written.
 * Returns 0, -ENOENT and the like, or -EPROTO for a file that is foreign or newer.
 */
HP_MUST_USE int hp_journal_reader_open(struct hp_journal_reader *reader, const char *path,
                                       struct hp_error *err);

/* Cold. Returns 1 with a record, or 0 at the end of what has been drained; to follow a writer, call
 * it again later. Otherwise it returns -errno, or:
 *   -EPROTO  the next record is damaged, or the file ends before the last record that was synced
 *   -ESTALE  the file has been emptied, removed or replaced; open the path again for the new one
 */
HP_MUST_USE int hp_journal_reader_next(struct hp_journal_reader *reader,
                                       struct hp_journal_record *record, struct hp_error *err);

/* Cold. Harmless if all zero. */
void hp_journal_reader_close(struct hp_journal_reader *reader);

HP_END_DECLS

#endif
