/* Where an open journal is now, after any renames of the file or of its folders. */
#ifndef HP_LIB_JOURNAL_PLACE_H
#define HP_LIB_JOURNAL_PLACE_H

#include <limits.h>
#include <stdbool.h>

/* Fills path with the name by which the file was opened, or the one that it was renamed to. False
 * if that name has been removed. The kernel knows it even where this process can no longer look
 * paths up, as after chroot(). Without /proc, path is empty.
 */
bool hp_priv_journal_locate(int fd, char path[PATH_MAX]);

/* If the folder of old_path has gone, it was renamed. This then fills path with the same name in
 * the folder where the file is now, and returns true.
 */
bool hp_priv_journal_follow_folder(int fd, const char *old_path, char path[PATH_MAX]);

#endif
