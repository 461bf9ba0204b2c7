/* What a ring's ends do differently on each vendor's processors: see docs/library/rings.md. */
#include "primitives/ring/shape.h"

#ifdef __x86_64__
#include <cpuid.h>
#endif

/* In a smaller ring the ends are never far enough apart to gain. */
#define LEAST_UNITS 1024

struct hp_priv_ring_tuning hp_priv_ring_tune(uint64_t units)
{
    struct hp_priv_ring_tuning tuning = {.pace = {.unpaced_looks = UINT32_MAX}};
#ifdef __x86_64__
    unsigned highest, vendor = 0, ecx, edx;
    if (units >= LEAST_UNITS && __get_cpuid(0, &highest, &vendor, &ecx, &edx)) {
        tuning.rewrites = vendor == signature_AMD_ebx;
        tuning.prefetches = vendor == signature_INTEL_ebx;
        tuning.pace.unpaced_looks = 0;
    }
#else
    (void)units;
#endif
    return tuning;
}
