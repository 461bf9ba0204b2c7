#include "volume.h"

#include "test.h"

#include <fcntl.h>
#include <linux/loop.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

/* ext4 and XFS share these, but no header that every distribution has. */
#define SHUT_DOWN _IOR('X', 125, uint32_t)
#define WITHOUT_FLUSHING 2
#define TRIM _IOWR('X', 121, uint64_t[3])

#define POOL_OPTIONS "size=1G"

static void unmount(void *folder)
{
    umount2(folder, MNT_DETACH);
}

void volumes_begin(void)
{
    if (geteuid())
        skip_because("loop devices need root");
    assert_int_equal(unshare(CLONE_NEWNS), 0);
    assert_int_equal(mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL), 0);
    assert_int_equal(mount("tmpfs", "/dev/shm", "tmpfs", 0, NULL), 0);
    at_test_end(unmount, "/dev/shm");
}

/* The device goes away by itself once it is closed and unmounted. */
static void attach_device(struct volume *volume, const char *image)
{
    int control = open("/dev/loop-control", O_RDWR | O_CLOEXEC);
    if (control < 0)
        skip_because("this host has no loop devices");
    struct loop_config config = {.fd = (uint32_t)open(image, O_RDWR | O_CLOEXEC),
                                 .info.lo_flags = LO_FLAGS_AUTOCLEAR};
    for (;;) {
        volume->device = text_of("/dev/loop%d", ioctl(control, LOOP_CTL_GET_FREE));
        volume->device_fd = open(volume->device, O_RDWR | O_CLOEXEC);
        assert_true(volume->device_fd >= 0);
        if (!ioctl(volume->device_fd, LOOP_CONFIGURE, &config))
            break;
        assert_int_equal(errno, EBUSY);
        close(volume->device_fd);
    }
    close((int)config.fd);
    close(control);
}

static void destroy(void *argument)
{
    struct volume *volume = argument;
    umount2(volume->folder, MNT_DETACH);
    close(volume->device_fd);
    umount2(volume->pool, MNT_DETACH);
    free(volume);
}

struct volume *volume_create(const char *type)
{
    static unsigned count;
    const char *folder = text_of("%s/%s-%u", test_folder(), type, ++count);
    const char *pool = text_of("%s.pool", folder), *image = text_of("%s/image", pool);
    assert_false(mkdir(folder, 0700) || mkdir(pool, 0700));
    assert_int_equal(mount("tmpfs", pool, "tmpfs", 0, POOL_OPTIONS), 0);
    const char *make = !strcmp(type, "xfs") ? "truncate -s 320M $image && mkfs.xfs -q $image"
                                            : "mkfs.ext4 -q -b 4096 -m 0 $image 64M >/dev/null";
    assert_int_equal(system(text_of("image=%s PATH=$PATH:/usr/sbin; %s", image, make)), 0);

    struct volume made = {type, folder, pool, NULL, -1};
    attach_device(&made, image);
    struct volume *volume = malloc(sizeof *volume);
    assert_non_null(volume);
    *volume = made;
    at_test_end(destroy, volume);
    assert_int_equal(mount(volume->device, folder, type, 0, NULL), 0);
    return volume;
}

void volume_remount(struct volume *volume)
{
    assert_int_equal(umount(volume->folder), 0);
    assert_int_equal(mount(volume->device, volume->folder, volume->type, 0, NULL), 0);
}

static void command(const struct volume *volume, unsigned long request, void *argument)
{
    int fd = open(volume->folder, O_RDONLY | O_CLOEXEC);
    assert_int_equal(ioctl(fd, request, argument), 0);
    close(fd);
}

/* A copy of the device's file would do the same, but the kernel may write while it is made. */
void volume_cut_power(struct volume *volume)
{
    command(volume, SHUT_DOWN, &(uint32_t){WITHOUT_FLUSHING});
    volume_remount(volume);
}

static int open_filler(const struct volume *volume)
{
    char path[256];
    snprintf(path, sizeof path, "%s/filler", volume->folder);
    return open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
}

void volume_set_full(struct volume *volume, bool full)
{
    int fd = open_filler(volume);
    off_t end = 0;
    for (off_t piece = 256 << 20; full && piece >= 4096;)
        if (fallocate(fd, 0, end, piece))
            piece /= 4;
        else
            end += piece;
    assert_false((!full && ftruncate(fd, 0)) || fsync(fd));
    close(fd);
}

void volume_set_failing(struct volume *volume, bool failing)
{
    char options[64] = POOL_OPTIONS;
    struct statfs pool;
    if (failing)
        command(volume, TRIM, (uint64_t[3]){0, UINT64_MAX, 0});
    /* The kernel refuses a size below what is in use, and that can grow meanwhile. */
    do {
        assert_int_equal(statfs(volume->pool, &pool), 0);
        if (failing)
            snprintf(options, sizeof options, "nr_blocks=%ju",
                     (uintmax_t)(pool.f_blocks - pool.f_bfree));
    } while (mount(NULL, volume->pool, NULL, MS_REMOUNT, options) && errno == EINVAL && failing);
}

bool volume_works(const struct volume *volume)
{
    int fd = open_filler(volume);
    bool works = fd >= 0 && !futimens(fd, NULL) && !fsync(fd);
    if (fd >= 0)
        close(fd);
    return works;
}
