/* Each kind of event is planted, and must be counted, named or trapped. */
#include "fixture.h"

#include <hotpath/affinity.h>
#include <hotpath/resident.h>
#include <hotpath/socket.h>

#include <alloca.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <malloc.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define PAGE_BYTES 4096

static void unlock_all(void *unused)
{
    (void)unused;
    munlockall();
}

static void make_resident(void)
{
    at_test_end(unlock_all, NULL);
    assert_ok(hp_resident_lock(NULL, &(struct hp_resident_opts){.allow = HP_ALLOW_UNLOCKED}, &err));
}

static inline __attribute__((always_inline)) void rare_branch(void)
{
    void *block = malloc(100);
    KEEP(block);
    free(block);
}

static void on_tick(unsigned tick)
{
    if (tick % 300000 == 299999)
        rare_branch();
    KEEP(tick);
}

static void ask_for_parent(void)
{
    KEEP(getppid());
}

static void touch_new_pages(size_t count)
{
    char *pages =
        mmap(NULL, count * PAGE_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_true(pages != MAP_FAILED);
    madvise(pages, count * PAGE_BYTES, MADV_NOHUGEPAGE);
    hp_guard_enter(guard);
    for (size_t i = 0; i < count; i++)
        ((volatile char *)pages)[i * PAGE_BYTES] = 1;
    hp_guard_leave(guard);
    munmap(pages, count * PAGE_BYTES);
}

static int drop_unwinder_code(struct dl_phdr_info *object, size_t size, void *dropped)
{
    (void)size;
    for (size_t i = 0; strstr(object->dlpi_name, "libgcc_s") && i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
        void *start = (void *)(object->dlpi_addr + segment->p_vaddr);
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_X)
            *(bool *)dropped = !munlock(start, segment->p_memsz) &&
                               !madvise(start, segment->p_memsz, MADV_DONTNEED);
    }
    return 0;
}

/* With 1 KiB of stack in memory, which is enough for these calls and too little to note them. */
__attribute__((noinline)) static void call_on_cold_pages(void)
{
    bool dropped = false;
    char *frame = __builtin_frame_address(0);
    char *low = alloca((uintptr_t)frame % PAGE_BYTES + PAGE_BYTES - 1024);
    KEEP(low);
    char *page = low - (uintptr_t)low % PAGE_BYTES;
    dl_iterate_phdr(drop_unwinder_code, &dropped);
    assert_true(dropped);
    munlock(page - 4 * PAGE_BYTES, 4 * PAGE_BYTES);
    assert_int_equal(madvise(page - 4 * PAGE_BYTES, 4 * PAGE_BYTES, MADV_DONTNEED), 0);
    hp_guard_enter(guard);
    ask_for_parent();
    rare_branch();
    hp_guard_leave(guard);
}

TEST(clean_code_counts_nothing)
{
    make_resident();
    create_guard(0);
    assert_count(HP_GUARD_AVOIDABLE, HP_COUNT_UNKNOWN);
    assert_contains(report(), "unwatched: the guard was never entered");
    for (unsigned tick = 0; tick < 1000; tick++) {
        hp_guard_enter(guard);
        on_tick(tick);
        hp_guard_leave(guard);
        rare_branch();
        ask_for_parent();
    }
    assert_count(HP_GUARD_AVOIDABLE, 0);
}

TEST(an_allocation_in_a_rare_branch_is_named)
{
    create_guard(0);
    hp_guard_enter(guard);
    for (unsigned tick = 0; tick < 1000000; tick++)
        on_tick(tick);
    hp_guard_leave(guard);
    assert_count(HP_GUARD_ALLOCATION, 3);
    assert_count(HP_GUARD_FREE, 3);
    assert_contains(report(), "3 x free in rare_branch at ");

    struct hp_guard_site site;
    assert_int_equal(hp_guard_read_sites(guard, &site, 1, &err), 1);
    assert_int_equal(site.kind, HP_GUARD_ALLOCATION);
    assert_int_equal(site.count, 3);
    assert_string_equal(site.call, "malloc");
    assert_string_equal(site.function, "rare_branch");
    assert_contains(site.source, "events.c:");
    assert_contains(site.callers, "on_tick < an_allocation_in_a_rare_branch_is_named < ");
}

TEST(the_whole_malloc_family_is_counted_and_works)
{
    void *volatile nothing = NULL;
    void *blocks[9];
    create_guard(0);
    hp_guard_enter(guard);
    int refused = posix_memalign(&blocks[0], 3, 10);
    int rc = posix_memalign(&blocks[0], PAGE_BYTES, 10);
    blocks[1] = aligned_alloc(PAGE_BYTES, PAGE_BYTES);
    blocks[2] = memalign(PAGE_BYTES, 10);
    blocks[3] = valloc(10);
    blocks[4] = pvalloc(10);
    blocks[5] = calloc(10, 10);
    blocks[6] = realloc(nothing, 10);
    blocks[7] = reallocarray(nothing, 10, 10);
    blocks[8] = strdup(program_invocation_name);
    for (size_t i = 0; i < 9; i++) {
        KEEP(blocks[i]);
        rc |= !blocks[i] || (i < 5 && (uintptr_t)blocks[i] % PAGE_BYTES);
        free(blocks[i]);
    }
    free(nothing);
    hp_guard_leave(guard);
    assert_int_equal(refused, EINVAL);
    assert_int_equal(rc, 0);
    assert_count(HP_GUARD_ALLOCATION, 10);
    assert_count(HP_GUARD_FREE, 9);
    assert_contains(report(), "1 x malloc in the_whole_malloc_family_is_counted_and_works");
}

TEST(the_programs_own_allocator_does_the_work)
{
    bool (*is_mimallocs)(const void *) =
        (bool (*)(const void *))dlsym(RTLD_DEFAULT, "mi_is_in_heap_region");
    create_guard(0);
    hp_guard_enter(guard);
    void *block = calloc(1, 100);
    hp_guard_leave(guard);
    bool from_mimalloc = is_mimallocs && is_mimallocs(block);
    free(block);
    assert_int_equal(from_mimalloc, getenv("EXPECT_MIMALLOC") != NULL);
    assert_contains(report(), from_mimalloc ? "libmimalloc" : "libc.so");
}

TEST(a_system_call_is_named_and_keeps_its_result_and_errno)
{
    pid_t parent = getppid();
    create_guard(0);
    hp_guard_enter(guard);
    errno = EDOM;
    ask_for_parent();
    bool right = getppid() == parent && errno == EDOM;
    right &= close(-1) == -1 && errno == EBADF;
    right &= syscall(4000) == -1 && errno == ENOSYS;
    hp_guard_leave(guard);
    assert_true(right);
    assert_count(HP_GUARD_SYSCALL, 4);
    assert_contains(report(), "1 x getppid in ask_for_parent at ");
    assert_contains(report(), "1 x system call 4000 in a_system_call_is_named");
}

TEST(a_call_deep_in_libc_is_put_down_to_its_caller)
{
    FILE *file = fopen("/dev/null", "we");
    create_guard(0);
    hp_guard_enter(guard);
    fprintf(file, "%d\n", 1);
    fflush(file);
    hp_guard_leave(guard);
    fclose(file);
    assert_contains(report(), "x malloc in a_call_deep_in_libc");
    assert_contains(report(), "1 x write in a_call_deep_in_libc");
}

TEST(page_faults_are_counted_exactly)
{
    make_resident();
    create_guard(0);
    touch_new_pages(7);
    assert_count(HP_GUARD_PAGE_FAULT, 7);
    assert_count(HP_GUARD_SYSCALL, 0);
}

TEST(the_guards_own_work_is_not_counted)
{
    make_resident();
    create_guard(0);
    rare_branch();
    call_on_cold_pages();
    assert_count(HP_GUARD_SYSCALL, 1);
    assert_count(HP_GUARD_ALLOCATION, 1);
    assert_count(HP_GUARD_PAGE_FAULT, 0);
}

TEST(a_sleep_is_a_voluntary_switch)
{
    create_guard(0);
    hp_guard_enter(guard);
    for (int i = 0; i < 3; i++)
        usleep(20000);
    hp_guard_leave(guard);
    assert_in_range(hp_guard_count(guard, HP_GUARD_VOLUNTARY_SWITCH), 1, 10);
    assert_contains(report(), "x clock_nanosleep in a_sleep_is_a_voluntary_switch");
}

static int turn;

static void take_turns(int mine)
{
    for (int next = mine; next < 10; next += 2) {
        while (__atomic_load_n(&turn, __ATOMIC_RELAXED) != next)
            hp_cpu_relax();
        __atomic_store_n(&turn, next + 1, __ATOMIC_RELAXED);
    }
}

static void *rival(void *unused)
{
    take_turns(1);
    return unused;
}

static void *guarded_rival(void *unused)
{
    hp_guard_enter(guard);
    take_turns(0);
    hp_guard_leave(guard);
    return unused;
}

TEST(a_rival_on_the_same_cpu_causes_involuntary_switches)
{
    pthread_t threads[2];
    create_guard(0);
    assert_ok(hp_thread_start(&threads[0], allowed_cpu(0), guarded_rival, NULL, NULL, &err));
    assert_ok(hp_thread_start(&threads[1], allowed_cpu(0), rival, NULL, NULL, &err));
    pthread_join(threads[0], NULL);
    pthread_join(threads[1], NULL);
    assert_in_range(hp_guard_count(guard, HP_GUARD_INVOLUNTARY_SWITCH), 4, 100000);
    assert_count(HP_GUARD_SYSCALL, 0);
}

static void plant_allocation(void)
{
    hp_guard_enter(guard);
    rare_branch();
    _exit(0);
}

static void plant_syscall(void)
{
    hp_guard_enter(guard);
    ask_for_parent();
    _exit(0);
}

static void plant_fault(void)
{
    touch_new_pages(1);
}

static void plant_sleep(void)
{
    hp_guard_enter(guard);
    for (int i = 0; i < 3; i++)
        usleep(20000);
    hp_guard_leave(guard);
}

static void plant_large_block(void)
{
    hp_guard_enter(guard);
    void *block = malloc((size_t)1 << 30);
    KEEP(block);
    free(block);
    _exit(0);
}

static void assert_traps(unsigned kind, void (*plant)(void), const char *words)
{
    char said[1024] = "";
    int saved = dup(STDERR_FILENO), file = open(write_text("said", ""), O_RDWR | O_CLOEXEC);
    create_guard(kind);
    dup2(file, STDERR_FILENO);
    int status = run_in_child(plant);
    dup2(saved, STDERR_FILENO);
    assert_true(pread(file, said, sizeof said - 1, 0) > 0);
    close(file);
    close(saved);
    assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT);
    assert_contains(said, words);
}

TEST(a_trap_aborts_and_says_where)
{
    assert_traps(HP_GUARD_ALLOCATION, plant_allocation, "trapped malloc in rare_branch at ");
    assert_traps(HP_GUARD_FREE, plant_allocation, "trapped free in rare_branch at ");
    assert_traps(HP_GUARD_SYSCALL, plant_syscall, "trapped getppid in ask_for_parent at ");
    assert_traps(HP_GUARD_SYSCALL, plant_large_block, "trapped mmap\n");
    assert_traps(HP_GUARD_PAGE_FAULT, plant_fault, "trapped page faults\n");
    assert_traps(HP_GUARD_VOLUNTARY_SWITCH, plant_sleep, "trapped voluntary switches\n");
    create_guard(HP_GUARD_ALLOCATION);
    assert_int_equal(run_in_child(plant_syscall), 0);
}

static void close_port(void *port)
{
    hp_port_close(port);
}

static void send_around_the_port(void)
{
    KEEP(sendto(-1, "", 0, 0, NULL, 0));
}

TEST(a_ports_calls_are_allowed_and_the_same_call_elsewhere_is_not)
{
    static struct hp_guard_port wrapper;
    struct hp_line line = {0};
    struct hp_port *port;
    struct hp_packet packet = {0};
    assert_ok(hp_endpoint_parse(&line.to, text_of("127.78.%d.1:26477", getpid() % 256), &err));
    struct hp_routes routes = {
        .lines = &line, .line_count = 1, .destinations = &line.to, .destination_count = 1};
    assert_ok(hp_socket_open(&port, test_arena(hp_socket_footprint(NULL)), &routes, NULL, &err));
    port = hp_guard_allow_port(&wrapper, port);
    at_test_end(close_port, port);

    create_guard(0);
    hp_guard_enter(guard);
    enum hp_send answer = hp_port_send(port, 0, "tick", 4);
    for (int i = 0; i < 100000 && !hp_port_receive(port, &packet, 1); i++)
        hp_port_idle(port);
    enum hp_send refusal = hp_port_send(port, 1, "tick", 4);
    send_around_the_port();
    hp_guard_leave(guard);

    assert_int_equal(answer, HP_SEND_SENT);
    assert_int_equal(packet.size_bytes, 4);
    hp_port_release(port, &packet, 1);
    assert_int_equal(refusal, HP_SEND_FAILED);
    assert_int_equal(port->last_error, -EDESTADDRREQ);
    struct hp_port_counters counters;
    hp_port_read_counters(port, &counters);
    assert_true(counters.sent == 1 && counters.received == 1 && counters.send_failed == 1);
    assert_in_range(hp_guard_count(guard, HP_GUARD_ALLOWED_SYSCALL), 2, 200000);
    assert_count(HP_GUARD_SYSCALL, 1);
    assert_contains(report(), "1 x sendto in send_around_the_port");
}

TEST(allowing_nests_and_covers_only_system_calls)
{
    create_guard(HP_GUARD_SYSCALL);
    rare_branch();
    hp_guard_enter(guard);
    hp_guard_allow_begin();
    hp_guard_allow_begin();
    hp_guard_allow_end();
    ask_for_parent();
    rare_branch();
    hp_guard_allow_end();
    hp_guard_leave(guard);
    assert_count(HP_GUARD_ALLOWED_SYSCALL, 1);
    assert_count(HP_GUARD_SYSCALL, 0);
    assert_count(HP_GUARD_ALLOCATION, 1);
}

/* Each value of path gives another stack; the nops keep the two calls from being merged. */
__attribute__((noinline)) static void descend(unsigned path, int depth)
{
    if (!depth) {
        ask_for_parent();
    } else if (path & 1) {
        __asm__ __volatile__("nop");
        descend(path >> 1, depth - 1);
        __asm__ __volatile__("nop");
    } else {
        descend(path >> 1, depth - 1);
        __asm__ __volatile__("nop; nop");
    }
}

TEST(calls_beyond_the_last_site_are_still_counted)
{
    create_guard(0);
    hp_guard_enter(guard);
    for (unsigned path = 0; path < HP_GUARD_MAX_SITES + 44; path++)
        descend(path, 9);
    hp_guard_leave(guard);
    assert_count(HP_GUARD_SYSCALL, HP_GUARD_MAX_SITES + 44);
    assert_contains(report(), "44 more, whose sites were not kept");
}

TEST(misuse_is_refused_or_unwatched_and_never_clean)
{
    struct hp_guard *second, *third;
    assert_invalid(hp_guard_create(&second, &(struct hp_guard_opts){.trap = 1 << 9}, &err),
                   "0x200");
    create_guard(0);
    assert_ok(hp_guard_create(&second, NULL, &err));
    hp_guard_enter(guard);
    hp_guard_enter(guard);
    int rc = hp_guard_create(&third, NULL, NULL);
    hp_guard_enter(second);
    hp_guard_leave(second);
    hp_guard_leave(guard);
    ask_for_parent();
    uint64_t inside = hp_guard_count(guard, HP_GUARD_PAGE_FAULT);
    hp_guard_leave(guard);
    hp_guard_leave(guard);
    assert_int_equal(rc, -EBUSY);
    assert_int_equal(inside, HP_COUNT_UNKNOWN);
    assert_count(HP_GUARD_SYSCALL, 1);
    assert_int_equal(hp_guard_count(second, HP_GUARD_SYSCALL), HP_COUNT_UNKNOWN);
    hp_guard_destroy(second);
}
