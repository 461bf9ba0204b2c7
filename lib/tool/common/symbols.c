#include "tool/common/symbols.h"
#include "tool/common/lists.h"

#include <dwarf.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <search.h>
#include <string.h>

/* libstdc++'s, whose header is for C++ alone. */
char *demangle(const char *symbol, char *buffer, size_t *size,
               int *status) __asm__("__cxa_demangle");

struct search {
    void **names;
    Dwarf_Die *unit;
    Dwarf_Addr address; /* as the unit has it */
    struct frame next;  /* where the frame that is added next stands */
    struct frames frames;
};

static int by_text(const void *a, const void *b)
{
    return strcmp(a, b);
}

static const char *keep(void **names, const char *text)
{
    char *copy = allocated(strdup(text));
    text_clean(copy);
    char *kept = *(char **)allocated(tsearch(copy, names, by_text));
    if (kept != copy)
        free(copy);
    return kept;
}

static bool matches(const char *text, const char *const *patterns)
{
    while (*patterns && fnmatch(*patterns, text, 0))
        patterns++;
    return *patterns;
}

static void add_frame(struct search *search, const char *symbol, bool is_inlined)
{
    static const char *const of_libraries[] = {
        "hp_*", "_ZSt*", "_ZNS[tabsiod]*", "_ZNKS[tabsiod]*", "_ZN9__gnu_cxx*", NULL};
    char *plain = strncmp(symbol, "_Z", 2) ? NULL : demangle(symbol, NULL, NULL, NULL);
    struct frame frame = search->next;
    frame.function = keep(search->names, plain ? plain : symbol);
    frame.file = frame.file ? keep(search->names, frame.file) : NULL;
    frame.is_inlined = is_inlined;
    frame.is_library |= matches(symbol, of_libraries);
    APPEND(search->frames.items, search->frames.count, frame);
    free(plain);
}

static Dwarf_Word number_of(Dwarf_Die *entry, unsigned name)
{
    Dwarf_Word number = 0;
    dwarf_formudata(dwarf_attr(entry, name, &(Dwarf_Attribute){0}), &number);
    return number;
}

static void add_inlined(struct search *search, Dwarf_Die *call)
{
    Dwarf_Files *files;
    const char *symbol =
        dwarf_formstring(dwarf_attr_integrate(call, DW_AT_linkage_name, &(Dwarf_Attribute){0}));
    symbol = symbol ? symbol : dwarf_diename(call);
    add_frame(search, symbol ? symbol : "[unnamed]", true);
    search->next.line = (int)number_of(call, DW_AT_call_line);
    search->next.file = dwarf_getsrcfiles(search->unit, &files, NULL)
                            ? NULL
                            : dwarf_filesrc(files, number_of(call, DW_AT_call_file), NULL, NULL);
}

/* Returns whether the address is in this scope. A namespace has no addresses, but clang defines
 * functions in it.
 */
static bool descend(struct search *search, Dwarf_Die scope)
{
    int tag = dwarf_tag(&scope);
    bool holds = dwarf_haspc(&scope, search->address) > 0, found = false;
    if (!holds && tag != DW_TAG_namespace)
        return false;
    Dwarf_Die child;
    for (int end = dwarf_child(&scope, &child); !end && !found;
         end = dwarf_siblingof(&child, &child))
        found = descend(search, child);
    if (tag == DW_TAG_inlined_subroutine)
        add_inlined(search, &scope);
    return holds || found;
}

/* Unit by unit, since clang writes no index of addresses. */
static void read_debug_information(struct search *search, Dwfl_Module *module, uint64_t address)
{
    Dwarf_Addr bias = 0;
    do
        search->unit = dwfl_module_nextcu(module, search->unit, &bias);
    while (search->unit && dwarf_haspc(search->unit, address - bias) <= 0);
    search->address = address - bias;
    Dwarf_Line *line = search->unit ? dwarf_getsrc_die(search->unit, search->address) : NULL;
    if (!line)
        return;
    search->next.file = dwarf_linesrc(line, NULL, NULL);
    dwarf_lineno(line, &search->next.line);
    descend(search, *search->unit);
}

static bool is_in_plt(Dwfl_Module *module, Dwarf_Addr address)
{
    Dwarf_Addr bias;
    GElf_Shdr header;
    size_t names_at;
    Elf *file = dwfl_module_getelf(module, &bias);
    Elf_Scn *section = dwfl_module_address_section(module, &address, &bias);
    const char *name = gelf_getshdr(section, &header) && !elf_getshdrstrndx(file, &names_at)
                           ? elf_strptr(file, names_at, header.sh_name)
                           : NULL;
    return name && !strncmp(name, ".plt", strlen(".plt"));
}

struct frames symbols_find(Dwfl_Module *module, uint64_t address, void **names)
{
    static const char *const libraries[] = {
        "lib[cm][.-]*", "libpthread[.-]*",    "ld-*",         "libgcc_s.*",   "libstdc++.*",
        "libc++*",      "lib[mj][ie]malloc*", "libtcmalloc*", "lib[at]san.*", NULL};
    const char *file = dwfl_module_info(module, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
    struct search search = {.names = names, .next.is_library = matches(file, libraries)};
    if (!search.next.is_library)
        read_debug_information(&search, module, address);

    char *name;
    GElf_Off offset;
    GElf_Sym entry;
    Dwarf_Addr bias = 0;
    const char *symbol = dwfl_module_addrinfo(module, address, &offset, &entry, NULL, NULL, NULL);
    if (symbol && offset < entry.st_size) {
        /* Without the ".cold" of a piece that the compiler split off, or a version. */
        name = strndup(symbol, strcspn(symbol, ".@"));
    } else {
        dwfl_module_getelf(module, &bias);
        search.next.is_library |= is_in_plt(module, address);
        if (asprintf(&name, "%s+%#" PRIx64, file, address - bias) < 0)
            name = NULL;
    }
    add_frame(&search, allocated(name), false);
    free(name);
    return search.frames;
}
