#include "tool/common/cli.h"
#include "base/fail.h"
#include "tool/common/lists.h"

#include <hotpath/version.h>

#include <err.h>
#include <getopt.h>
#include <limits.h>
#include <math.h>
#include <stdarg.h>

void cli_refuse(const char *format, ...)
{
    char *mistake;
    va_list args;
    va_start(args, format);
    int length = vasprintf(&mistake, format, args);
    va_end(args);
    errx(2, "%s (see --help)", length < 0 ? format : mistake);
}

/* The value that the option has now is its default. */
static void describe(const struct cli_option *option)
{
    char spelling[64];
    snprintf(spelling, sizeof spelling, "%s %s", option->name,
             option->flag ? "" : option->argument);
    printf("  --%-28s  %s", spelling, option->help);
    double value = option->number ? (double)*option->number : option->real ? *option->real : 0;
    if (value > 0)
        printf(" (%g)", value);
    printf(option->text && *option->text ? " (%s)\n" : "\n", option->text ? *option->text : "");
}

static double number_for(const struct cli_option *option, const char *text)
{
    char *rest;
    double value = strtod(text, &rest);
    bool in_range = value >= option->min && value <= option->max;
    if (rest > text && !*rest && in_range && (option->real || value == floor(value)))
        return value;
    cli_refuse("--%s takes a %s from %.15g to %.15g, not \"%s\"", option->name,
               option->real ? "number" : "whole number", option->min, option->max, text);
}

char **cli_parse(int argc, char **argv, const char *usage, const struct cli_option *options)
{
    struct option *known = NULL;
    size_t count = 0;
    for (const struct cli_option *option = options; option->name; option++)
        APPEND(known, count,
               (struct option){option->name, !option->flag, NULL,
                               UCHAR_MAX + 1 + (int)(option - options)});
    APPEND(known, count, (struct option){.name = "help", .val = 'h'});
    APPEND(known, count, (struct option){.name = "version", .val = 'V'});
    APPEND(known, count, (struct option){0});

    int key;
    while ((key = getopt_long(argc, argv, ":h", known, NULL)) > UCHAR_MAX) {
        const struct cli_option *option = &options[key - UCHAR_MAX - 1];
        if (option->number)
            *option->number = (uint64_t)number_for(option, optarg);
        else if (option->real)
            *option->real = number_for(option, optarg);
        else if (option->text)
            *option->text = optarg;
        else if (option->flag)
            *option->flag = true;
    }
    free(known);
    switch (key) {
    case -1:
        return argv + optind;
    case 'h':
        printf("%s\n\n", usage);
        while (options->name)
            describe(options++);
        exit(EXIT_SUCCESS);
    case 'V':
        printf("%s (libhotpath) " HP_VERSION "\n", program_invocation_short_name);
        exit(EXIT_SUCCESS);
    default:
        cli_refuse(key == ':' ? "%s needs a value" : "there is no option %s", argv[optind - 1]);
    }
}

const char *cli_operand(char **operands, const char *name)
{
    if (name && !*operands)
        cli_refuse("%s is missing", name);
    if (operands[name != NULL])
        cli_refuse("unexpected argument \"%s\"", operands[name != NULL]);
    return *operands;
}

int cli_finish(int rc, struct hp_error *err)
{
    if (!rc && !fflush(stdout) && !ferror(stdout))
        return EXIT_SUCCESS;
    if (!rc)
        file_error(err, "write", "the output");
    warnx(*err->fix ? "%s; %s" : "%s", err->what, err->fix);
    return EXIT_FAILURE;
}

int file_error(struct hp_error *err, const char *verb, const char *path)
{
    return hp_priv_system(err, errno ? errno : EIO, "cannot %s %s", verb, path);
}

int output_open(FILE **file, const char *path, struct hp_error *err)
{
    *file = NULL;
    return !path || (*file = fopen(path, "we")) ? 0 : file_error(err, "write", path);
}

int output_close(FILE *file, const char *path, int rc, struct hp_error *err)
{
    if (!file)
        return rc;
    bool written = !ferror(file);
    return (!fclose(file) && written) || rc ? rc : file_error(err, "write", path);
}
