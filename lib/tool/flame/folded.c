#include "tool/flame/folded.h"
#include "tool/common/cli.h"
#include "tool/common/text.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum {
    MAX_LINE_BYTES = 1 << 20,
    MAX_FILE_BYTES = 256 << 20
};

/* Sums stay exact as doubles, and so in JSON. */
#define MAX_TOTAL (UINT64_C(1) << 53)

static const char too_large[] = "the file is larger than 256 MiB";

struct reader {
    struct flame_tree *tree;
    enum flame_side side;
    FILE *file;
    char *line;
    size_t bytes;
    bool all_have_states;
};

/* These two return what is wrong, or NULL. */
static const char *read_line(struct reader *reader)
{
    int length = 0;
    /* Unlike getline(), fscanf() stops at a limit: MAX_LINE_BYTES + 1. */
    (void)!fscanf(reader->file, "%1048577[^\n]%n", reader->line, &length);
    if (memchr(reader->line, 0, (size_t)length))
        return "it has a zero byte, so this is not text";
    if (length > MAX_LINE_BYTES)
        return "it is longer than 1 MiB";
    reader->bytes += (size_t)length + (getc(reader->file) == '\n');
    while (length && strchr("\r\t ", reader->line[length - 1]))
        length--;
    reader->line[length] = '\0';
    return reader->bytes > MAX_FILE_BYTES ? too_large : NULL;
}

static const char *add_stack(struct reader *reader, char *stack)
{
    struct flame_node *node = &reader->tree->root;
    char *count = strrchr(stack, ' ');
    if (!count || count[1 + strspn(count + 1, "0123456789")])
        return "it does not end in a space and a whole number";
    *count++ = '\0';
    uint64_t weight = strtoull(count, NULL, 10);
    if (weight > MAX_TOTAL - node->total[reader->side])
        return "the counts add up to more than 2^53";

    text_clean(stack);
    bool has_state = false;
    for (int depth = 0; stack; depth++) {
        const char *name = strsep(&stack, ";");
        if (!*name)
            return "a frame has no name";
        if (depth == FLAME_MAX_DEPTH)
            return "the stack is deeper than 1024 frames";
        has_state |= depth == 1 && flame_state_of(name) != RUNNING;
        node = flame_tree_child(reader->tree, node, name);
    }
    reader->all_have_states &= has_state;
    flame_tree_add(node, reader->side, weight);
    return reader->tree->overflowed ? "there are more than 1000000 different frames" : NULL;
}

static int read_stacks(struct reader *reader, const char *path, struct hp_error *err)
{
    struct stat status;
    if (!fstat(fileno(reader->file), &status) && status.st_size > MAX_FILE_BYTES)
        return hp_error_set(err, -EFBIG, HP_CAUSE_FORMAT, NULL, "%s: %s", path, too_large);
    for (size_t number = 1; !feof(reader->file); number++) {
        const char *fault = read_line(reader);
        if (ferror(reader->file))
            return file_error(err, "read", path);
        if (!fault && *reader->line)
            fault = add_stack(reader, reader->line);
        if (fault)
            return hp_error_set(err, -EINVAL, HP_CAUSE_FORMAT, NULL, "%s, line %zu: %s", path,
                                number, fault);
    }
    return 0;
}

int flame_folded_read(struct flame_tree *tree, enum flame_side side, const char *path,
                      struct hp_error *err)
{
    struct reader reader = {tree, side, fopen(path, "re"), .all_have_states = true};
    if (!reader.file)
        return file_error(err, "read", path);
    reader.line = allocated(malloc(MAX_LINE_BYTES + 2));
    int rc = read_stacks(&reader, path, err);
    free(reader.line);
    fclose(reader.file);
    if (rc)
        return rc;
    if (!tree->root.total[side])
        return hp_error_set(err, -ENODATA, HP_CAUSE_FORMAT, NULL, "%s is an empty profile", path);
    if (tree->differential && side == AFTER && tree->off_cpu != reader.all_have_states)
        return hp_error_set(err, -EINVAL, HP_CAUSE_FORMAT, "compare two of one kind",
                            "%s is an %s-CPU profile, and the other is not", path,
                            reader.all_have_states ? "off" : "on");
    tree->off_cpu = reader.all_have_states;
    return 0;
}

static void write_path(FILE *out, const struct flame_node *node)
{
    if (node->parent->parent) {
        write_path(out, node->parent);
        fputc(';', out);
    }
    fputs(node->name, out);
}

static void write_children(FILE *out, const struct flame_node *parent)
{
    for (const struct flame_node *node = parent->first; node; node = node->next) {
        if (node->self[AFTER]) {
            write_path(out, node);
            fprintf(out, " %" PRIu64 "\n", node->self[AFTER]);
        }
        write_children(out, node);
    }
}

void flame_folded_write(FILE *out, const struct flame_tree *tree)
{
    write_children(out, &tree->root);
}
