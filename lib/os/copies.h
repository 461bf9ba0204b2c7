/* Finds the copies of the library that are loaded. Each has an ELF note that leads to it, which
 * works whatever symbols its file exports and however that file was loaded.
 */
#ifndef HP_LIB_OS_COPIES_H
#define HP_LIB_OS_COPIES_H

#include <link.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define COPY_NOTE_NAME "hotpath"
#define COPY_NOTE_TYPE 1

/* The note's contents. Later releases must keep the first two fields. */
struct copy_note {
    uint32_t major, minor;
    int32_t offset_bytes; /* from this field to the copy's own struct */
};

/* The contents of a loaded file's first note with that name and type, or NULL. */
const void *hp_priv_find_note(const struct dl_phdr_info *file, const char *name, uint32_t type,
                              size_t *size_bytes);

/* NULL if the file has no copy with a note. */
const struct copy_note *hp_priv_copy_note(const struct dl_phdr_info *file);

/* Likewise for the program itself. It takes no lock. */
const struct copy_note *hp_priv_main_copy_note(void);

/* Such a program has no plugins. */
bool hp_priv_program_is_static(void);

/* Whether the file exports or needs release 0.1 or 0.2, which had no notes. */
bool hp_priv_has_copy_without_note(const struct dl_phdr_info *file);

#endif
