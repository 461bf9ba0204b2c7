/* The cold half of a recorder. */
#ifndef HP_LIB_RECORDER_H
#define HP_LIB_RECORDER_H

#include <hotpath/recorder.h>

#include <linux/perf_event.h>

#define MAX_SOURCES 32

enum signal {
    FAULT_BEGINS,
    MINOR_FAULT_ENDS,
    MAJOR_FAULT_ENDS,
    SWITCH,
    INTERRUPT_BEGINS,
    INTERRUPT_ENDS,
    SOFTIRQ_BEGINS,
    SOFTIRQ_ENDS,
};

/* One perf event. All write to the ring of the first. */
struct source {
    int fd;
    uint64_t id;
    enum signal signal;
    const char *name;
    int name_at; /* offsets in a tracepoint's raw data, or -1 */
    int number_at;
};

struct hp_priv_recorder {
    const struct hp_clock *clock;
    struct hp_priv_output *output;
    struct hp_event
        unsaved; /* HP_EVENT_LOST for what the file could not take, if it has a detail */
    int thread_id;

    struct source sources[MAX_SOURCES];
    size_t source_count;
    struct perf_event_mmap_page *map;
    size_t map_bytes;

    /* Each has a start_ns of 0 unless it is under way. */
    struct hp_event away, fault, interrupt, softirq;
    uint64_t interrupted_ns; /* when the last interrupt ended */
    uint64_t noted_ns;       /* the time of the last note */
    int64_t offset_ns;       /* from the kernel's clock to ours */

    char *mounts;          /* /proc/self/mountinfo, which is too slow to read at each look */
    uint64_t throttled_ns; /* the cgroup's total at the last look */
    uint64_t unclaimed_ns; /* of its growth, what no wait has been matched with */
    uint64_t looked_ns;

    uint64_t drained_ns, progress_ns, idle_ns, turns_lost;
};

/* sources.c: sets a flag in *recorded for each group that opens, and returns the first refusal. */
int hp_priv_recorder_open_sources(struct hp_priv_recorder *self, unsigned *recorded,
                                  struct hp_error *err);
void hp_priv_recorder_close_sources(struct hp_priv_recorder *self);

/* notes.c: pairs the kernel's notes into events, and writes those. */
void hp_priv_recorder_read_notes(struct hp_priv_recorder *self);

/* quota.c: for how long the thread's cgroup and its ancestors have been throttled in all. */
uint64_t hp_priv_recorder_throttled_ns(const struct hp_priv_recorder *self);

/* recorder.c: hp_recorder_drain(), with the error in words. */
int hp_priv_recorder_drain(struct hp_recorder *recorder, struct hp_error *err);

/* file.c */
int hp_priv_recorder_create(struct hp_priv_recorder *self, const char *path, unsigned recorded,
                            uint64_t long_ns, struct hp_error *err);
void hp_priv_recorder_write(struct hp_priv_recorder *self, const struct hp_event *event);
int hp_priv_recorder_flush(struct hp_priv_recorder *self, struct hp_error *err);

#endif
