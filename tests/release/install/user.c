/* A user's program, in C or C++. It needs libnuma and liburcu, and WITH_NAME adds an archive's own.
 */
#include <hotpath/dpdk.h>
#include <hotpath/guard.h>
#include <hotpath/hlog.h>
#include <hotpath/live.h>
#include <hotpath/pcap.h>
#include <hotpath/xdp.h>

#include <stdlib.h>

static bool archive_works(void)
{
#if defined(WITH_XDP)
    return hp_xdp_footprint(NULL) > 0;
#elif defined(WITH_DPDK)
    return hp_dpdk_footprint(NULL) > 0;
#elif defined(WITH_PCAP)
    return hp_pcap_footprint(NULL) > 0;
#elif defined(WITH_DIAG)
    return !hp_hlog_write_header(stdout, 0, NULL);
#elif defined(WITH_GUARD)
    static struct hp_guard_opts opts;
    struct hp_guard *guard;
    opts.allow_unwatched = HP_GUARD_SYSCALL;
    if (hp_guard_create(&guard, &opts, NULL))
        return false;
    hp_guard_enter(guard);
    void *volatile block = malloc(1);
    hp_guard_leave(guard);
    free(block);
    return hp_guard_count(guard, HP_GUARD_ALLOCATION) == 1 && !hp_guard_print(guard, stdout, NULL);
#else
    return true;
#endif
}

int main(void)
{
    static struct hp_live live;
    struct hp_arena arena;
    struct hp_error err;
    const int first = 1, second = 2;
    if (hp_arena_create(&arena, hp_live_footprint(sizeof first, NULL), NULL, &err) ||
        hp_live_init(&live, &arena, sizeof first, &first, NULL, &err) ||
        hp_live_publish(&live, &second, &err)) {
        fprintf(stderr, "%s\n", err.what);
        return 1;
    }
    const int seen = *(const int *)hp_live_lock(&live);
    hp_live_unlock(&live);
    return seen != second || !archive_works();
}
