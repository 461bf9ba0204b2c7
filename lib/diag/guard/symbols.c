/* From a site's addresses to the names of the user's functions. */
#include "base/fail.h"
#include "diag/guard/guard.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <inttypes.h>
#include <stdlib.h>

/* Only a C++ program has it. */
__attribute__((weak)) char *demangle(const char *symbol, char *buffer, size_t *size,
                                     int *status) __asm__("__cxa_demangle");

int hp_priv_guard_symbols_open(struct Dwfl **symbols, struct hp_error *err)
{
    /* The standard search for debug files would also ask servers on the network. */
    static const Dwfl_Callbacks callbacks = {.find_elf = dwfl_linux_proc_find_elf,
                                             .find_debuginfo = dwfl_build_id_find_debuginfo};
    FILE *maps = fopen("/proc/thread-self/maps", "re");
    if (!maps)
        return hp_priv_system(err, errno, "cannot name the sites without /proc/thread-self/maps");
    *symbols = dwfl_begin(&callbacks);
    bool failed = !*symbols || dwfl_linux_proc_maps_report(*symbols, maps) ||
                  dwfl_report_end(*symbols, NULL, NULL);
    fclose(maps);
    if (!failed)
        return 0;
    dwfl_end(*symbols);
    return hp_priv_fail(err, -EIO, HP_CAUSE_SYSTEM, NULL, "cannot name the sites: %s",
                        dwfl_errmsg(-1));
}

void hp_priv_guard_symbols_close(struct Dwfl *symbols)
{
    dwfl_end(symbols);
}

static const char *file_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

static bool begins_with_any(const char *text, const char *const *prefixes)
{
    for (; text && *prefixes; prefixes++)
        if (!strncmp(text, *prefixes, strlen(*prefixes)))
            return true;
    return false;
}

static bool is_runtime_file(const char *path)
{
    static const char *const names[] = {
        "libc.so", "libc-2",      "libm.so",     "libpthread",  "ld-linux", "libgcc_s", "libstdc++",
        "libc++",  "libmimalloc", "libjemalloc", "libtcmalloc", "libasan",  NULL};
    return begins_with_any(file_name(path), names);
}

/* Templates and inline wrappers of the C and C++ libraries are compiled into the user's program. */
static bool is_runtime_code(const char *symbol, const char *source)
{
    static const char *const names[] = {"_ZSt",  "_ZNSt", "_ZNKSt",        "_ZNSa",
                                        "_ZNSs", "_ZNSo", "_ZN9__gnu_cxx", NULL};
    return begins_with_any(symbol, names) ||
           (source && (strstr(source, "/include/c++/") || strstr(source, "-linux-gnu/bits/")));
}

static void add_function(struct hp_guard_site *site, const char *symbol, const char *source,
                         int line)
{
    if (is_runtime_code(symbol, source))
        return;
    char *plain = demangle && !strncmp(symbol, "_Z", 2) ? demangle(symbol, NULL, NULL, NULL) : NULL;
    const char *name = plain ? plain : symbol;
    size_t used = strlen(site->callers);
    if (site->function[0]) {
        snprintf(site->callers + used, sizeof site->callers - used, "%s%s", used ? " < " : "",
                 name);
    } else {
        snprintf(site->function, sizeof site->function, "%s", name);
        if (source)
            snprintf(site->source, sizeof site->source, "%s:%d", source, line);
    }
    free(plain);
}

static const char *name_of(Dwarf_Die *function)
{
    Dwarf_Attribute found;
    const char *name = dwarf_formstring(dwarf_attr_integrate(function, DW_AT_linkage_name, &found));
    return name ? name : dwarf_diename(function);
}

struct place {
    const char *source;
    int line;
};

static struct place call_of(Dwarf_Die *unit, Dwarf_Die *inlined)
{
    Dwarf_Attribute found;
    Dwarf_Files *files;
    Dwarf_Word file, line;
    if (dwarf_formudata(dwarf_attr(inlined, DW_AT_call_file, &found), &file) ||
        dwarf_formudata(dwarf_attr(inlined, DW_AT_call_line, &found), &line) ||
        dwarf_getsrcfiles(unit, &files, NULL))
        return (struct place){0};
    return (struct place){dwarf_filesrc(files, file, NULL, NULL), (int)line};
}

/* Adds the functions inlined at address, innermost first, and moves place out to their caller.
 * libdw's own search for scopes misses a function that clang defines inside a namespace.
 */
static bool add_inlined(struct hp_guard_site *site, Dwarf_Die *unit, Dwarf_Die *scope,
                        Dwarf_Addr address, struct place *place)
{
    Dwarf_Die child;
    for (int end = dwarf_child(scope, &child); !end; end = dwarf_siblingof(&child, &child)) {
        int tag = dwarf_tag(&child);
        if (tag == DW_TAG_namespace && add_inlined(site, unit, &child, address, place))
            return true;
        if (dwarf_haspc(&child, address) <= 0)
            continue;
        add_inlined(site, unit, &child, address, place);
        if (tag == DW_TAG_inlined_subroutine && name_of(&child)) {
            add_function(site, name_of(&child), place->source, place->line);
            *place = call_of(unit, &child);
        }
        return true;
    }
    return false;
}

static void add_frame(struct hp_guard_site *site, Dwfl_Module *module, const char *path,
                      Dwarf_Addr address)
{
    /* Unit by unit, since clang writes no index of addresses. */
    Dwarf_Addr bias = 0;
    Dwarf_Die *unit = NULL;
    while ((unit = dwfl_module_nextcu(module, unit, &bias)) &&
           dwarf_haspc(unit, address - bias) <= 0)
        continue;
    struct place place = {0};
    Dwarf_Line *line = unit ? dwarf_getsrc_die(unit, address - bias) : NULL;
    if (line) {
        place.source = dwarf_linesrc(line, NULL, NULL);
        dwarf_lineno(line, &place.line);
        add_inlined(site, unit, unit, address - bias, &place);
    }

    char name[1024];
    GElf_Off offset;
    GElf_Sym entry;
    const char *symbol = dwfl_module_addrinfo(module, address, &offset, &entry, NULL, NULL, NULL);
    if (symbol && offset < entry.st_size) {
        /* Without the ".cold" or ".part.0" of a piece that the compiler split off. */
        snprintf(name, sizeof name, "%.*s", (int)strcspn(symbol, "."), symbol);
    } else {
        dwfl_module_getelf(module, &bias);
        snprintf(name, sizeof name, "%s+%#" PRIx64, file_name(path), address - bias);
    }
    if (strcmp(name, "_start") != 0)
        add_function(site, name, place.source, place.line);
}

void hp_priv_guard_locate(struct Dwfl *symbols, const struct site *site,
                          struct hp_guard_site *named)
{
    for (size_t i = 0; i < site->frame_count; i++) {
        Dwfl_Module *module = dwfl_addrmodule(symbols, site->frames[i]);
        Dwarf_Addr start = 0, end = 0;
        const char *path = dwfl_module_info(module, NULL, &start, &end, NULL, NULL, NULL, NULL);
        if (path && site->frames[i] >= start && site->frames[i] < end && !is_runtime_file(path))
            add_frame(named, module, path, site->frames[i]);
    }
    if (!named->function[0])
        snprintf(named->function, sizeof named->function, "an unknown function");
}
