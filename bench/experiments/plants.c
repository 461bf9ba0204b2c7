/* The troubles that experiments.sh plants, by HOTPATH_PLANT. Each notes when it struck, and the
 * notes go to the file "plants" in HOTPATH_PLANT_DIR, which `hotpath explain` never sees.
 */

#include "feed/publisher.h"
#include "live/trader.h"

#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#define MAX_STRIKES 65536
#define DELAY_NS 300000
#define ORDERS_PER_STRIKE 37
#define FUNCTION_NS 650000
#define ORDERS_PER_FUNCTION 100
#define PACKETS_PER_STRIKE 173
#define COLD_PAGES 2048
#define NEIGHBOUR_BUSY_NS 2000000
#define NEIGHBOUR_REST_US 21000
#define NEIGHBOUR_GAP_NS 100000
#define QUOTA_GAP_NS 5000000

static enum {
    NONE,
    STRATEGY,
    EXCHANGE,
    QUOTA,
    PAGING,
    NEIGHBOUR,
    FUNCTION
} plant;

static uint64_t strikes[MAX_STRIKES][2];
static size_t strike_count;
static const volatile char *cold_pages;

static uint64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static void note(uint64_t start_ns, uint64_t end_ns)
{
    if (strike_count == MAX_STRIKES)
        return;
    strikes[strike_count][0] = start_ns;
    strikes[strike_count][1] = end_ns;
    __atomic_store_n(&strike_count, strike_count + 1, __ATOMIC_SEQ_CST);
}

static void require(bool condition, const char *what)
{
    if (!condition) {
        perror(what);
        _exit(EXIT_FAILURE);
    }
}

static FILE *open_in_folder(const char *name, const char *mode)
{
    char path[PATH_MAX];
    const char *folder = getenv("HOTPATH_PLANT_DIR");
    snprintf(path, sizeof path, "%s/%s", folder ? folder : ".", name);
    FILE *file = fopen(path, mode);
    require(file, path);
    return file;
}

/* A file's pages need no swap to go out, once they are on the disk. */
static void page_out(void)
{
    size_t size_bytes = COLD_PAGES * (size_t)getpagesize();
    FILE *file = open_in_folder("pages", "w+e");
    for (size_t i = 0; i < size_bytes; i++)
        fputc_unlocked(1, file);
    require(!fflush(file) && !fsync(fileno(file)), "pages");
    void *pages = mmap(NULL, size_bytes, PROT_READ, MAP_SHARED, fileno(file), 0);
    require(pages != MAP_FAILED && !madvise(pages, size_bytes, MADV_RANDOM) &&
                !posix_fadvise(fileno(file), 0, 0, POSIX_FADV_DONTNEED),
            "paging out");
    cold_pages = pages;
    fclose(file);
}

/* Notes only the stretches in which it really had the CPU. It ends with the program. */
static void *be_a_neighbour(void *unused)
{
    pthread_setname_np(pthread_self(), "neighbour");
    while (strike_count < MAX_STRIKES && !usleep(NEIGHBOUR_REST_US)) {
        uint64_t start_ns = now_ns();
        uint64_t last_ns = start_ns;
        for (uint64_t end_ns = start_ns + NEIGHBOUR_BUSY_NS; last_ns < end_ns;) {
            uint64_t time_ns = now_ns();
            if (time_ns - last_ns > NEIGHBOUR_GAP_NS)
                break;
            last_ns = time_ns;
        }
        note(start_ns, last_ns);
    }
    return unused;
}

__attribute__((constructor)) static void choose_plant(void)
{
    static const char *const names[] = {"none",   "strategy",  "exchange", "quota",
                                        "paging", "neighbour", "function"};
    const char *name = getenv("HOTPATH_PLANT");
    for (unsigned i = 0; name && i < sizeof names / sizeof *names; i++)
        if (!strcmp(name, names[i]))
            plant = i;
    if (plant == PAGING)
        page_out();
    if (plant == QUOTA) {
        FILE *members = open_in_folder("cgroup/cgroup.procs", "we");
        require(fprintf(members, "%d\n", getpid()) > 0 && !fclose(members), "joining the cgroup");
    }
}

__attribute__((destructor)) static void write_notes(void)
{
    size_t count = __atomic_load_n(&strike_count, __ATOMIC_SEQ_CST);
    FILE *file = count ? open_in_folder("plants", "we") : NULL;
    for (size_t i = 0; i < count; i++)
        fprintf(file, "%llu %llu\n", (unsigned long long)strikes[i][0],
                (unsigned long long)strikes[i][1]);
    require(!file || !fclose(file), "plants");
}

static void strike(void)
{
    uint64_t start_ns = now_ns();
    if (plant == PAGING && strike_count < COLD_PAGES)
        (void)cold_pages[strike_count * (size_t)getpagesize()];
    while (plant != PAGING && now_ns() < start_ns + DELAY_NS) {
    }
    note(start_ns, now_ns());
}

/* experiments.sh expects this name. Its time is spent in the vDSO, two calls down. */
__attribute__((noinline)) static void planted_function(void)
{
    uint64_t start_ns = now_ns();
    while (now_ns() < start_ns + FUNCTION_NS) {
    }
    note(start_ns, now_ns());
}

/* The linker dictates these names. NOLINTBEGIN(bugprone-reserved-identifier) */
__typeof__(strategy_place) __real_strategy_place, __wrap_strategy_place;
__typeof__(order_link_keep_up) __real_order_link_keep_up, __wrap_order_link_keep_up;
__typeof__(publisher_publish) __real_publisher_publish, __wrap_publisher_publish;

order_handle __wrap_strategy_place(struct context *context, const struct book *book, enum side side,
                                   uint32_t shares, uint32_t price, uint32_t time_in_force_s)
{
    static uint64_t orders;
    if ((plant == STRATEGY || plant == PAGING) && ++orders % ORDERS_PER_STRIKE == 0)
        strike();
    if (plant == FUNCTION && ++orders % ORDERS_PER_FUNCTION == 0)
        planted_function();
    return __real_strategy_place(context, book, side, shares, price, time_in_force_s);
}

/* A quota's stops are by far the longest gaps between two upkeeps. */
void __wrap_order_link_keep_up(struct order_link *link, struct intake *intake)
{
    static uint64_t last_ns;
    uint64_t time_ns = intake->now_ns;
    pthread_t thread;
    if (plant == NEIGHBOUR && !last_ns) /* it inherits the hot thread's CPU */
        require(!pthread_create(&thread, NULL, be_a_neighbour, NULL), "the neighbour");
    if (plant == QUOTA && last_ns && time_ns - last_ns > QUOTA_GAP_NS)
        note(last_ns + 2 * UPKEEP_PERIOD_NS, time_ns);
    last_ns = time_ns;
    __real_order_link_keep_up(link, intake);
}

void __wrap_publisher_publish(struct publisher *publisher, uint64_t time_ns, bool is_last)
{
    static uint64_t packets;
    if (plant == EXCHANGE && ++packets % PACKETS_PER_STRIKE == 0)
        strike();
    __real_publisher_publish(publisher, time_ns, is_last);
}
/* NOLINTEND(bugprone-reserved-identifier) */
