/* What holds for every file that the library writes: logs, traces, events, captures and histogram
 * logs. A file has whole records only, is continued after a restart, and may be rotated.
 */
#ifndef HP_OUTPUT_H
#define HP_OUTPUT_H

#include <hotpath/arch.h>

HP_BEGIN_DECLS

/* From any thread, or a signal handler: call it on SIGHUP, for logrotate. At its next drain, each
 * trace, recorder, tap and printing task whose file has been renamed or removed starts a new one
 * under the old name. A journal keeps its file, and a FILE of your own is yours to reopen.
 */
void hp_outputs_reopen(void);

HP_END_DECLS

#endif
