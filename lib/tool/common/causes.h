/* Why each slow request of a run was slow. docs/diagnosis/explain.md has the rules. */
#ifndef CAUSES_H
#define CAUSES_H

#include "tool/common/run.h"

enum cause {
    PREEMPTED,
    BLOCKED,
    PAGE_FAULT,
    INTERRUPT,
    THROTTLED,
    QUEUED,
    ON_CPU,
    OUTSIDE,
    UNEXPLAINED,
    CAUSES
};
extern const char *const cause_names[CAUSES];
extern const char *const cause_meanings[CAUSES];

struct finding {
    const struct request *request;
    struct segment stage; /* the one furthest above its usual time */
    enum cause cause;
    uint64_t cause_ns;            /* how much of the stage it accounts for */
    const struct hp_event *event; /* the longest of that cause, or NULL */
    const struct request *behind; /* if queued: the request that held things up, */
    enum cause behind_cause;      /* and what held that */
};

struct explanation {
    uint64_t threshold_ns;
    struct finding *findings; /* slowest first */
    size_t count;
    size_t causes[CAUSES];
    uint64_t lost_events;

    /* The idle loop's stalls that no kernel event accounts for. */
    uint64_t idle_ns, longest_stall_ns;
    size_t stalls, stalls_over_threshold;
};

/* Takes the requests above threshold_ns; UINT64_MAX means the run's p99. Free the findings. */
void explain_run(struct explanation *explanation, const struct run *run, uint64_t threshold_ns);

/* Sentences, for the terminal and the page alike. Each may be empty. */
struct sentence {
    char text[512];
};
struct sentence describe_finding(const struct finding *finding);
struct sentence describe_stalls(const struct explanation *explanation, const struct run *run);
struct sentence describe_blind_spots(const struct explanation *explanation, const struct run *run);

#endif
