/* A stream of the bytes that a gzip file unpacks to. */
#ifndef GZIP_H
#define GZIP_H

#include <errno.h>
#include <stdio.h>

#define GZIP_MAGIC 0x1F8B

/* errno after a read that failed, if the file itself could be read. */
#define GZIP_CUT_SHORT ENODATA
#define GZIP_DAMAGED EBADMSG

/* Takes over the packed stream. Returns NULL, having closed it, if there is no memory. */
FILE *gzip_open(FILE *packed);

#endif
