#include "os/copies.h"

#include "base/bits.h"

#include <string.h>
#include <sys/auxv.h>

static const char *at_address(uintptr_t address)
{
    return (const char *)address; /* NOLINT(performance-no-int-to-ptr): ELF has only numbers */
}

const void *hp_priv_find_note(const struct dl_phdr_info *file, const char *name, uint32_t type,
                              size_t *size_bytes)
{
    for (const ElfW(Phdr) *part = file->dlpi_phdr; part < file->dlpi_phdr + file->dlpi_phnum;
         part++) {
        const char *notes = at_address(file->dlpi_addr + part->p_vaddr);
        size_t unit = part->p_align == 8 ? 8 : 4;
        ElfW(Nhdr) note;
        for (size_t at = 0; part->p_type == PT_NOTE && at + sizeof note <= part->p_memsz;) {
            memcpy(&note, notes + at, sizeof note);
            size_t value_at = round_up(at + sizeof note + note.n_namesz, unit);
            *size_bytes = note.n_descsz;
            if (note.n_type == type && note.n_namesz == strlen(name) + 1 &&
                !strcmp(notes + at + sizeof note, name))
                return notes + value_at;
            at = round_up(value_at + note.n_descsz, unit);
        }
    }
    return NULL;
}

const struct copy_note *hp_priv_copy_note(const struct dl_phdr_info *file)
{
    size_t size_bytes;
    return hp_priv_find_note(file, COPY_NOTE_NAME, COPY_NOTE_TYPE, &size_bytes);
}

/* False for a static program, which does not say where it has been loaded. */
static bool find_program(struct dl_phdr_info *file)
{
    *file = (struct dl_phdr_info){.dlpi_phdr = (const void *)at_address(getauxval(AT_PHDR)),
                                  .dlpi_phnum = (ElfW(Half))getauxval(AT_PHNUM)};
    for (size_t i = 0; i < file->dlpi_phnum; i++) {
        if (file->dlpi_phdr[i].p_type == PT_PHDR) {
            file->dlpi_addr = (uintptr_t)file->dlpi_phdr - file->dlpi_phdr[i].p_vaddr;
            return true;
        }
    }
    return false;
}

bool hp_priv_program_is_static(void)
{
    struct dl_phdr_info file;
    return !find_program(&file);
}

const struct copy_note *hp_priv_main_copy_note(void)
{
    struct dl_phdr_info file;
    return find_program(&file) ? hp_priv_copy_note(&file) : NULL;
}

bool hp_priv_has_copy_without_note(const struct dl_phdr_info *file)
{
    /* Every copy of those releases has this symbol, and no later one has. */
    static const char symbol[] = "hp_priv_error_from_errno";
    uintptr_t names = 0;
    size_t size_bytes = 0;
    for (size_t i = 0; i < file->dlpi_phnum; i++) {
        const ElfW(Dyn) *entry =
            (const void *)at_address(file->dlpi_addr + file->dlpi_phdr[i].p_vaddr);
        for (; file->dlpi_phdr[i].p_type == PT_DYNAMIC && entry->d_tag != DT_NULL; entry++) {
            names = entry->d_tag == DT_STRTAB ? entry->d_un.d_ptr : names;
            size_bytes = entry->d_tag == DT_STRSZ ? entry->d_un.d_val : size_bytes;
        }
    }
    /* The dynamic linker relocates that address only where it may write, so not in the vDSO. */
    return names && memmem(at_address(names < file->dlpi_addr ? names + file->dlpi_addr : names),
                           size_bytes, symbol, sizeof symbol);
}
