/* The widest frames of a profile, or those that changed most. */
#ifndef FLAME_SUMMARY_H
#define FLAME_SUMMARY_H

#include "tool/common/flame_tree.h"

void flame_summary_print(const struct flame_profile *profile);
json_t *flame_summary_json(const struct flame_profile *profile);

#endif
