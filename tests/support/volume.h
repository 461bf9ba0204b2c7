/* Real file systems on loop devices, and what can go wrong with them. It all needs root. */
#ifndef VOLUME_H
#define VOLUME_H

#include <stdbool.h>

struct volume {
    const char *type;   /* ext4 or xfs */
    const char *folder; /* where it is mounted */
    const char *pool;   /* the tmpfs that holds the device's sparse file */
    const char *device;
    int device_fd;
};

/* Moves the process into a mount namespace of its own, with an empty /dev/shm. Call it first. */
void volumes_begin(void);

/* Makes and mounts a volume, which lasts until the test ends. */
struct volume *volume_create(const char *type);

/* No process may have a file of the volume open. A power cut drops all that is not on the device.
 */
void volume_remount(struct volume *volume);
void volume_cut_power(struct volume *volume);

/* Leaves the file system no free block, or gives them back. */
void volume_set_full(struct volume *volume, bool full);

/* Makes the device refuse writes to new blocks, as a thin volume does when its pool is full. */
void volume_set_failing(struct volume *volume, bool failing);

/* False once the file system has shut itself down, or has made itself read-only. */
bool volume_works(const struct volume *volume);

#endif
