/* perf or bpftrace as a child: started without a shell, and never outliving us. */
#ifndef FLAME_TOOL_H
#define FLAME_TOOL_H

#include <hotpath/error.h>

#include <stdio.h>
#include <sys/types.h>

struct flame_tool {
    const char *const *argv;
    const char *package;       /* Debian's */
    const char *privilege_fix; /* if it is denied something */
    int input, output;         /* descriptors */
    bool needs_tracefs;
    /* Set by the calls below. */
    pid_t pid;
    FILE *errors;
    bool ended, stopped;
    int status;
};

/* Opens a file without a name, in TMPDIR. */
int flame_scratch(FILE **file, struct hp_error *err);

int flame_tool_start(struct flame_tool *tool, struct hp_error *err);
bool flame_tool_ended(struct flame_tool *tool);

/* Asks it to write out what it has, and to end. */
void flame_tool_stop(struct flame_tool *tool);

/* Waits for its end. If it failed, err has its own words. */
int flame_tool_finish(struct flame_tool *tool, struct hp_error *err);

#endif
