#include "os/shared.h"

#include "base/fail.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

static void name_descriptor(char path[32], int fd)
{
    snprintf(path, 32, "/proc/self/fd/%d", fd);
}

int hp_priv_shared_reopen(int fd, int access)
{
    char same_file[32];
    name_descriptor(same_file, fd);
    return open(same_file, access | HP_PRIV_SHARED_FLAGS);
}

char *hp_priv_shared_path(int fd)
{
    char link[32];
    name_descriptor(link, fd);
    return realpath(link, NULL);
}

int hp_priv_shared_link(int fd, const char *path)
{
    char unnamed[32];
    name_descriptor(unnamed, fd);
    return linkat(AT_FDCWD, unnamed, AT_FDCWD, path, AT_SYMLINK_FOLLOW);
}

bool hp_priv_shared_is_removed(int fd)
{
    struct stat status;
    return fd >= 0 && !fstat(fd, &status) && !status.st_nlink;
}

bool hp_priv_shared_leads_to(const char *path, int fd)
{
    struct stat opened, named;
    return !fstat(fd, &opened) && !stat(path, &named) && opened.st_dev == named.st_dev &&
           opened.st_ino == named.st_ino;
}

int hp_priv_shared_allocate(int fd, size_t size_bytes, const char *path, struct hp_error *err)
{
    int rc;
    do
        rc = fallocate(fd, 0, 0, (off_t)size_bytes) ? errno : 0;
    while (rc == EINTR);
    if (rc != ENOSPC)
        return rc ? hp_priv_system(err, rc, "cannot allocate %s", path) : 0;

    struct statfs system = {0};
    fstatfs(fd, &system);
    return hp_priv_fail(err, -ENOSPC, HP_CAUSE_NO_SPACE,
                        "enlarge it (mount -o remount,size=..., Docker's --shm-size, or "
                        "nr_hugepages), or remove old files",
                        "%s needs %s, and its file system has %s free", path,
                        hp_priv_size(size_bytes).text,
                        hp_priv_size(system.f_bavail * (uint64_t)system.f_bsize).text);
}

static struct flock lock_for(int byte)
{
    return (struct flock){.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = byte, .l_len = 1};
}

int hp_priv_shared_hold(int fd, int byte)
{
    struct flock lock = lock_for(byte);
    return fcntl(fd, F_OFD_SETLK, &lock);
}

bool hp_priv_shared_is_held(int fd, int byte)
{
    struct flock lock = lock_for(byte);
    return fcntl(fd, F_OFD_GETLK, &lock) || lock.l_type != F_UNLCK;
}
