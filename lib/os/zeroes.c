#include "os/zeroes.h"

#include <unistd.h>

off_t hp_priv_without_zeroes(int fd, off_t size_bytes)
{
    char block[4096];
    while (size_bytes > 0) {
        size_t wanted = size_bytes < (off_t)sizeof block ? (size_t)size_bytes : sizeof block;
        if (pread(fd, block, wanted, size_bytes - (off_t)wanted) != (ssize_t)wanted)
            break;
        size_t kept = without_zeroes(block, wanted);
        size_bytes -= (off_t)(wanted - kept);
        if (kept)
            break;
    }
    return size_bytes;
}
