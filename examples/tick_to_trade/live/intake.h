/* Where the links put what they hear: into the engine, or into one half of it. */
#ifndef INTAKE_H
#define INTAKE_H

#include "engine/input.h"

struct intake {
    void (*take)(struct intake *intake, const struct input *input);
    uint64_t now_ns, fresh_ns; /* the loop keeps these up to date */
};

static inline void intake_put(struct intake *intake, enum input_kind kind, unsigned detail,
                              const void *bytes, size_t size)
{
    intake->take(intake, &(struct input){(uint8_t)kind, (uint8_t)detail, intake->now_ns,
                                         intake->fresh_ns, .bytes = {bytes, size}});
}

#endif
