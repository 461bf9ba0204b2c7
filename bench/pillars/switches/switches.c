/* The pillars that differ only in how things are set up. HOTPATH_PILLARS names those that are on,
 * and nothing on the path of a tick looks at it.
 */
#include <hotpath/affinity.h>
#include <hotpath/clock.h>
#include <hotpath/socket.h>
#include <hotpath/xdp.h>

#include <stdlib.h>

#undef hp_thread_start
#undef hp_thread_confine
#undef hp_thread_verify
#undef hp_clock_init
#undef hp_socket_open
#undef hp_xdp_open

static bool is_on(const char *pillar)
{
    const char *names = getenv("HOTPATH_PILLARS");
    return names && strstr(names, pillar);
}

int pillar_thread_start(pthread_t *thread, int cpu, void *(*run)(void *), void *argument,
                        const struct hp_thread_opts *opts, struct hp_error *err)
{
    if (is_on("affinity"))
        return hp_thread_start(thread, cpu, run, argument, opts, err);
    int rc = pthread_create(thread, NULL, run, argument);
    return rc ? hp_error_set(err, -rc, HP_CAUSE_SYSTEM, NULL, "cannot start a thread: %s",
                             strerror(rc))
              : 0;
}

int pillar_thread_confine(const struct hp_cpuset *cpus, struct hp_error *err)
{
    return is_on("affinity") ? hp_thread_confine(cpus, err) : 0;
}

int pillar_thread_verify(int cpu, struct hp_error *err)
{
    return is_on("affinity") ? hp_thread_verify(cpu, err) : 0;
}

int pillar_clock_init(struct hp_clock *clock, const struct hp_clock_opts *opts,
                      struct hp_error *err)
{
    return hp_clock_init(clock, is_on("tsc") ? opts : &(struct hp_clock_opts){.use_system = true},
                         err);
}

int pillar_socket_open(struct hp_port **port, struct hp_arena *arena,
                       const struct hp_routes *routes, const struct hp_socket_opts *opts,
                       struct hp_error *err)
{
    struct hp_socket_opts chosen = *opts;
    if (!is_on("tuning"))
        chosen.receive_buffer_bytes = chosen.send_buffer_bytes = 0;
    return hp_socket_open(port, arena, routes, &chosen, err);
}

int pillar_xdp_open(struct hp_port **port, struct hp_arena *arena, const struct hp_routes *routes,
                    const struct hp_xdp_opts *opts, struct hp_error *err)
{
    struct hp_xdp_opts chosen = *opts;
    if (!is_on("tuning")) {
        chosen.rx_frames = 2048;
        chosen.tx_frames = 256;
    }
    return hp_xdp_open(port, arena, routes, &chosen, err);
}
