/* What differs between compilers and processors, for the other headers to build on. */
#ifndef HP_ARCH_H
#define HP_ARCH_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#if !defined(__linux__) || !(defined(__x86_64__) || defined(__aarch64__))
#error "libhotpath needs Linux on x86-64 or aarch64"
#endif

#ifdef __cplusplus
#define HP_BEGIN_DECLS extern "C" {
#define HP_END_DECLS }
#else
#define HP_BEGIN_DECLS
#define HP_END_DECLS
#endif

#define HP_MUST_USE __attribute__((__warn_unused_result__))
#define HP_COLD __attribute__((__cold__))
#define HP_ALIGNED(bytes) __attribute__((__aligned__(bytes)))
#define HP_PRINTF(format_at, first_at) __attribute__((__format__(__printf__, format_at, first_at)))
#define HP_LIKELY(condition) __builtin_expect(!!(condition), 1)
#define HP_UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define HP_PRIV_ALWAYS_INLINE __attribute__((__always_inline__)) static inline

#define HP_CACHE_LINE_BYTES 64

/* Keep data that different threads write this far apart: processors fetch lines in pairs. */
#define HP_APART_BYTES 128

HP_BEGIN_DECLS

__extension__ typedef unsigned __int128 hp_priv_u128;

#ifdef HP_PRIV_IN_LIBRARY
/* Present when the program, though perhaps not this library, was built with TSan. */
__attribute__((weak)) void __tsan_acquire(void *address);
__attribute__((weak)) void __tsan_release(void *address);
#endif

/* TSan sees the library's memcpy() calls even where it has not seen the library being compiled. So
 * the library's own code calls these after an acquire, and before a release, that order such
 * copies.
 */
static inline void hp_priv_note_acquire(const void *address)
{
#ifdef HP_PRIV_UNSEEN_BY_TSAN
    if (HP_UNLIKELY(__tsan_acquire))
        __tsan_acquire((void *)address);
#endif
    (void)address;
}

static inline void hp_priv_note_release(const void *address)
{
#ifdef HP_PRIV_UNSEEN_BY_TSAN
    if (HP_UNLIKELY(__tsan_release))
        __tsan_release((void *)address);
#endif
    (void)address;
}

/* Hot. Call once in each turn of a spin loop. It yields the core's resources to an SMT sibling
 * and spares the pipeline flush when the awaited store lands.
 */
static inline void hp_cpu_relax(void)
{
#ifdef __x86_64__
    __asm__ __volatile__("pause" ::: "memory");
#else
    /* `yield` takes no time on most Arm cores; `isb` pauses about as long as x86's `pause`. */
    __asm__ __volatile__("isb" ::: "memory");
#endif
}

static inline void hp_priv_prefetch_for_write(const void *address)
{
#ifdef __x86_64__
    /* Without -march, the builtin would fetch the line only for reading. */
    __asm__ __volatile__("prefetchw (%0)" : : "r"(address));
#else
    __builtin_prefetch(address, 1);
#endif
}

static inline uint64_t hp_priv_counter(void)
{
#ifdef __x86_64__
    return __builtin_ia32_rdtsc();
#else
    uint64_t ticks;
    __asm__ __volatile__("mrs %0, cntvct_el0" : "=r"(ticks));
    return ticks;
#endif
}

/* Later instructions start only after earlier ones have finished. Linux makes lfence behave so
 * on AMD too.
 */
static inline void hp_priv_serialize(void)
{
#ifdef __x86_64__
    __asm__ __volatile__("lfence" ::: "memory");
#else
    __asm__ __volatile__("isb" ::: "memory");
#endif
}

HP_END_DECLS

#endif
