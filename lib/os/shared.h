/* Files in shared memory, and the locks that tell whether their users are alive. */
#ifndef HP_LIB_SHARED_H
#define HP_LIB_SHARED_H

#include <hotpath/error.h>

#include <fcntl.h>
#include <sys/stat.h>

#define HP_PRIV_SHM_DIR "/dev/shm/"

/* O_NONBLOCK: a FIFO under the file's name must be refused, not waited for. */
#define HP_PRIV_SHARED_FLAGS (O_CLOEXEC | O_NONBLOCK | O_NOCTTY)

/* Opens the same file anew, so that the result has locks of its own. Returns as open() does. */
int hp_priv_shared_reopen(int fd, int access);

/* The absolute path of an open file, to be freed; or NULL. */
char *hp_priv_shared_path(int fd);

/* Gives a name to a file made with O_TMPFILE. Returns as link() does. */
int hp_priv_shared_link(int fd, const char *path);

/* Whether an open file has lost its last name. False for -1. */
bool hp_priv_shared_is_removed(int fd);

/* Whether path names the file that is open as fd. */
bool hp_priv_shared_leads_to(const char *path, int fd);

/* Without this, a full file system would show as SIGBUS at some later store. */
int hp_priv_shared_allocate(int fd, size_t size_bytes, const char *path, struct hp_error *err);

/* Locks one byte for as long as the open file lasts, in a descriptor or a mapping. Never waits.
 * Returns as fcntl() does.
 */
int hp_priv_shared_hold(int fd, int byte);
bool hp_priv_shared_is_held(int fd, int byte);

/* A pid in a shared file means something only within this. */
static inline uint64_t own_pid_namespace(void)
{
    struct stat status;
    return stat("/proc/self/ns/pid", &status) ? 0 : status.st_ino;
}

#endif
