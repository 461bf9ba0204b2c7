/* A saved trace: see docs/reference/formats.md. */
#ifndef HP_LIB_TRACE_FILE_H
#define HP_LIB_TRACE_FILE_H

#include <hotpath/trace.h>

/* Adds a record to the trace's file, if it has one. NULL flushes. */
void hp_priv_trace_write(struct hp_trace *trace, const struct hp_trace_record *record);

#endif
