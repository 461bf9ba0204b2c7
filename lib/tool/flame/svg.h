/* A profile as a flame graph, in one file that needs no other. */
#ifndef FLAME_SVG_H
#define FLAME_SVG_H

#include "tool/flame/tree.h"

#include <stdio.h>

/* A differential is two graphs, since what is gone has no width in the later one. */
void flame_svg_write(FILE *out, const struct flame_profile *profile);

#endif
