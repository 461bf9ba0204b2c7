/* Folded stacks: on each line the frames from the outermost, separated by semicolons, then a space
 * and a whole number. Other flame graph tools read and write the same.
 */
#ifndef FLAME_FOLDED_H
#define FLAME_FOLDED_H

#include "tool/flame/tree.h"

#include <stdio.h>

/* Adds the file to one side of the tree. A differential reads BEFORE first. */
int flame_folded_read(struct flame_tree *tree, enum flame_side side, const char *path,
                      struct hp_error *err);

void flame_folded_write(FILE *out, const struct flame_tree *tree);

#endif
