/* The explanation as JSON: see docs/reference/formats.md. */
#ifndef EXPLAIN_JSON_H
#define EXPLAIN_JSON_H

#include "tool/common/causes.h"

void print_explanation_json(const struct explanation *explanation, const struct run *run);

#endif
