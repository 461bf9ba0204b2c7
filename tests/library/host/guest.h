/* What the suites that run inside a guest share. */
#ifndef GUEST_H
#define GUEST_H

#include "test.h"

#include <fcntl.h>
#include <unistd.h>

#define MIB ((size_t)1 << 20)

/* By /proc/self/numa_maps, which owes nothing to the calls that the library verifies with. */
static inline void assert_every_page(const struct hp_arena *arena, int node, size_t page_bytes)
{
    const char *start = text_of("%lx ", (unsigned long)arena->base);
    char line[512] = "";
    FILE *maps = fopen("/proc/self/numa_maps", "re");
    assert_non_null(maps);
    while (fgets(line, sizeof line, maps) && strncmp(line, start, strlen(start)) != 0) {
    }
    fclose(maps);
    assert_contains(line, start);
    assert_non_null(strstr(line, " N"));
    assert_string_equal(strstr(line, " N"),
                        text_of(" N%d=%zu kernelpagesize_kB=%zu\n", node,
                                arena->size_bytes / page_bytes, page_bytes / 1024));
    assert_int_equal(arena->node, node);
    assert_true(arena->locked);
}

static inline void set_file(const char *path, const char *text)
{
    int fd = open(path, O_WRONLY);
    assert_int_equal(write(fd, text, strlen(text)), strlen(text));
    close(fd);
}

static inline int create_on(struct hp_arena *arena, size_t size_bytes, int node,
                            enum hp_pages pages)
{
    struct hp_arena_opts opts = {.place = HP_PLACE_NODE, .node = node, .pages = pages};
    return hp_arena_create(arena, size_bytes, &opts, &err);
}

#endif
