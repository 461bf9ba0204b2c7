/* Recording a running program. */
#ifndef FLAME_RECORD_H
#define FLAME_RECORD_H

#include "tool/flame/tool.h"
#include "tool/flame/tree.h"

/* How long a tool may take to get ready. */
#define FLAME_START_UP_NS UINT64_C(120000000000)

struct flame_recording {
    uint64_t pid, tid; /* a tid of 0 means every thread */
    double seconds;
    uint64_t hz;
    bool off_cpu, dwarf;
    /* Set while recording. */
    uint64_t length_ns;
    uint64_t broken_weight; /* of the stacks that the unwinder lost its way in */
    bool target_ended;
};

/* Fills the profile. Ctrl-C, or the target's end, cuts the recording short and is no error. */
int flame_record(struct flame_recording *recording, struct flame_profile *profile,
                 struct hp_error *err);

/* The rest is for the two back ends. */
int flame_record_perf(struct flame_recording *recording, struct flame_profile *profile,
                      struct hp_error *err);
int flame_record_bpftrace(struct flame_recording *recording, struct flame_profile *profile,
                          struct hp_error *err);

/* CLOCK_MONOTONIC. */
uint64_t flame_now_ns(void);

/* Waits for the deadline, Ctrl-C, or the end of the tool or of the target; then stops the tool. */
void flame_record_until(struct flame_recording *recording, struct flame_tool *tool,
                        uint64_t deadline_ns);

/* Says why nothing was recorded, when it was not the tool that failed. */
int flame_never_began(struct flame_recording *recording, struct hp_error *err);

#endif
