/* The orderings in ring_common.h, which both rings use. */
#ifndef RELEASE_DATA
#define RELEASE_DATA RELEASE
#endif
#ifndef ACQUIRE_DATA
#define ACQUIRE_DATA ACQUIRE
#endif
#ifndef RELEASE_FREE
#define RELEASE_FREE RELEASE
#endif
#ifndef ACQUIRE_FREE
#define ACQUIRE_FREE ACQUIRE
#endif
