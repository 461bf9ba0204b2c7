/* A verb's command line, its output files and its exit status. */
#ifndef CLI_H
#define CLI_H

#include <hotpath/error.h>

#include <stdio.h>

/* Set flag, text, number or real; the last two need a range. A nameless entry ends a table. */
struct cli_option {
    const char *name, *argument, *help;
    bool *flag;
    const char **text;
    uint64_t *number;
    double *real, min, max;
};

/* Returns the operands, with NULL after the last. Exits after --help, --version or a mistake. */
char **cli_parse(int argc, char **argv, const char *usage, const struct cli_option *options);

/* The only operand, whose name in the usage is given. With a name of NULL there must be none. */
const char *cli_operand(char **operands, const char *name);

/* Exits with 2. */
HP_PRINTF(1, 2) _Noreturn void cli_refuse(const char *format, ...);

/* Returns the exit status: 1, with a message, if rc is an error or standard output failed. */
int cli_finish(int rc, struct hp_error *err);

/* "cannot VERB PATH: REASON", from errno. */
int file_error(struct hp_error *err, const char *verb, const char *path);

/* A NULL path gives a NULL file, which may be closed. Closing passes an earlier error in rc on. */
int output_open(FILE **file, const char *path, struct hp_error *err);
int output_close(FILE *file, const char *path, int rc, struct hp_error *err);

#endif
