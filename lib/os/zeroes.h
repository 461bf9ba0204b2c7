/* A power cut can leave a file with its new size but without its last blocks, which then read as
 * zeroes. Every file of ours treats those as a torn tail.
 */
#ifndef HP_LIB_OS_ZEROES_H
#define HP_LIB_OS_ZEROES_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

/* How many bytes are left once the zeroes at the end are taken away. */
static inline size_t without_zeroes(const void *bytes, size_t size_bytes)
{
    while (size_bytes && !((const char *)bytes)[size_bytes - 1])
        size_bytes--;
    return size_bytes;
}

/* Likewise for the first size_bytes of a file. Bytes that cannot be read do not count as zeroes. */
off_t hp_priv_without_zeroes(int fd, off_t size_bytes);

/* Whether zeroes that begin at the first offset have taken a block from the record that ends at the
 * second. A whole record may end in zeroes of its own, but a loss begins at the edge of a block.
 */
static inline bool zeroes_cross_a_block(off_t zeroes_offset, off_t end_offset)
{
    const off_t block_bytes = 4096;
    return (zeroes_offset + block_bytes - 1) / block_bytes * block_bytes < end_offset;
}

#endif
