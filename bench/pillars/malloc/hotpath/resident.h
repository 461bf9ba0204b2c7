/* The stack and the code are left to fault in. */
#ifndef PILLAR_RESIDENT_H
#define PILLAR_RESIDENT_H

#include_next <hotpath/resident.h>

#define hp_resident_lock(got, opts, err)                                                           \
    ((void)(opts), (void)(err), *(got) = (struct hp_resident){0}, 0)

#endif
