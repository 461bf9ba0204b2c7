/* Two pinned threads pass pooled orders through one ring and back through another. A pool belongs
 * to one thread, so the way back is how the other frees. Exits 0 only if all came back priced. */
#include <hotpath/affinity.h>
#include <hotpath/pool.h>
#include <hotpath/ring.h>
#include <hotpath/topology.h>
#include <hotpath/version.h>

#include <errno.h>
#include <stdio.h>

#define ORDERS 200000
#define IN_FLIGHT 1024 /* the size of the pool and of both rings */

struct order {
    uint64_t id, price;
};

static const char usage[] = "usage: pool_and_ring\nPasses pooled objects between two CPUs.\n";
static struct hp_arena arena;
static struct hp_pool pool;
static struct hp_ring out, back;

static void *price_orders(void *unused)
{
    for (int left = ORDERS; left; left--) {
        struct order *order;
        while (!hp_ring_pop(&out.consumer, &order, sizeof(void *)))
            hp_cpu_relax();
        order->price = 3 * order->id;
        while (!hp_ring_push(&back.producer, &order, sizeof(void *)))
            hp_cpu_relax();
    }
    return unused;
}

static int send_orders(void)
{
    int right = 0;
    for (uint64_t sent = 0, returned = 0; returned < ORDERS;) {
        void **slot = sent < ORDERS ? hp_ring_reserve(&out.producer) : NULL;
        struct order *order = slot ? hp_pool_get(&pool) : NULL;
        if (order) {
            *order = (struct order){.id = ++sent};
            *slot = order;
            hp_ring_commit(&out.producer);
        }
        if (hp_ring_pop(&back.consumer, &order, sizeof(void *))) {
            right += order->price == 3 * ++returned;
            hp_pool_put(&pool, order);
        }
    }
    return right;
}

static int start(pthread_t *pricer, struct hp_error *err)
{
    struct hp_topology host;
    int cpus[2], found = 0;
    if (hp_topology_read(&host, NULL, err))
        return 1;
    for (size_t i = host.cpu_count; i-- && found < 2;)
        if (host.cpus[i].allowed)
            cpus[found++] = host.cpus[i].id;
    hp_topology_destroy(&host);
    if (found < 2)
        return hp_error_set(err, -EINVAL, HP_CAUSE_CPU, NULL, "two CPUs are needed");
    const struct hp_pool_opts apart = {.align_bytes = HP_CACHE_LINE_BYTES};
    size_t bytes = hp_pool_footprint(sizeof(struct order), IN_FLIGHT, &apart) +
                   2 * hp_ring_footprint(sizeof(void *), IN_FLIGHT);
    /* The pin comes first, so that the arena is on that CPU's node. */
    return hp_thread_pin(cpus[0], err) || hp_arena_create(&arena, bytes, NULL, err) ||
           hp_pool_init(&pool, &arena, sizeof(struct order), IN_FLIGHT, &apart, err) ||
           hp_ring_init(&out, &arena, sizeof(void *), IN_FLIGHT, err) ||
           hp_ring_init(&back, &arena, sizeof(void *), IN_FLIGHT, err) ||
           hp_thread_start(pricer, cpus[1], price_orders, NULL, NULL, err);
}

int main(int argc, char **argv)
{
    if (argc > 1) {
        bool version = !strcmp(argv[1], "--version"), asked = version || !strcmp(argv[1], "--help");
        fputs(version ? "pool_and_ring " HP_VERSION "\n" : usage, asked ? stdout : stderr);
        return asked ? 0 : 2;
    }
    pthread_t pricer = 0;
    struct hp_error err;
    if (start(&pricer, &err)) {
        fprintf(stderr, "pool_and_ring: %s%s%s\n", err.what, *err.fix ? "; " : "", err.fix);
        return 1;
    }
    int right = send_orders();
    pthread_join(pricer, NULL);
    printf("%d of %d orders came back priced\n", right, ORDERS);
    return right != ORDERS || hp_pool_in_use(&pool);
}
