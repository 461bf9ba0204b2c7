/* Folded stacks: on each line the frames from the outermost, separated by semicolons, then a space
 * and a count, which may have a fraction. Other flame graph tools read and write the same. If every
 * line has two counts, they are before and after, as from difffolded.pl.
 */
#ifndef FLAME_FOLDED_H
#define FLAME_FOLDED_H

#include "tool/common/flame_tree.h"

#include <stdio.h>

/* Adds the file to one side of the tree. A differential reads BEFORE first. A file with two counts
 * makes the tree a differential.
 */
int flame_folded_read(struct flame_profile *profile, enum flame_side side, const char *path,
                      struct hp_error *err);

void flame_folded_write(FILE *out, const struct flame_tree *tree);

#endif
