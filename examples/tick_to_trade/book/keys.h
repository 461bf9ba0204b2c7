/* Compares a key with many at once. A search would stop where no branch predictor can guess. */
#ifndef KEYS_H
#define KEYS_H

#include <stdbool.h>
#include <stdint.h>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#define ALWAYS_INLINE inline __attribute__((always_inline))

/* A bit for each of 4 keys that is equal to key. */
static inline unsigned keys_equal_4(const int32_t *keys, int32_t key)
{
#ifdef __SSE2__
    __m128i equal = _mm_cmpeq_epi32(_mm_loadu_si128((const __m128i *)keys), _mm_set1_epi32(key));
    return (unsigned)_mm_movemask_ps(_mm_castsi128_ps(equal));
#else
    unsigned bits = 0;
    for (unsigned at = 0; at < 4; at++)
        bits |= (unsigned)(keys[at] == key) << at;
    return bits;
#endif
}

/* A bit for each of 16 keys that is above key, or else equal to it. */
static inline unsigned keys_compare_16(const int32_t *keys, int32_t key, bool above)
{
#ifdef __SSE2__
    __m128i wanted = _mm_set1_epi32(key), found[4];
#pragma GCC unroll 4
    for (int at = 0; at < 4; at++) {
        __m128i four = _mm_loadu_si128((const __m128i *)keys + at);
        found[at] = above ? _mm_cmpgt_epi32(four, wanted) : _mm_cmpeq_epi32(four, wanted);
    }
    return (unsigned)_mm_movemask_epi8(
        _mm_packs_epi16(_mm_packs_epi32(found[0], found[1]), _mm_packs_epi32(found[2], found[3])));
#else
    unsigned bits = 0;
    for (unsigned at = 0; at < 16; at++)
        bits |= (unsigned)(above ? keys[at] > key : keys[at] == key) << at;
    return bits;
#endif
}

#endif
