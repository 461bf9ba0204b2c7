/* A profile as a flame graph, in one file that needs no other. */
#ifndef FLAME_SVG_H
#define FLAME_SVG_H

#include "tool/common/flame_tree.h"

#include <stdio.h>

/* A differential is two graphs, since what is gone has no width in the later one. */
void flame_svg_write(FILE *out, const struct flame_profile *profile);

/* The graph alone, with no script, as part of an HTML page. */
void flame_svg_embed(FILE *out, const struct flame_tree *tree);

#endif
