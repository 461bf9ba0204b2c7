#ifndef HP_LIB_CRC32C_H
#define HP_LIB_CRC32C_H

#include <stddef.h>
#include <stdint.h>

/* Castagnoli's CRC, as in iSCSI and ext4. The core links no library that has one. */
uint32_t hp_priv_crc32c(const void *bytes, size_t size_bytes);

#endif
