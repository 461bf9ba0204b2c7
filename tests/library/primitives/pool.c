#include "test.h"

#include <hotpath/pool.h>

#include <sys/wait.h>
#include <unistd.h>

static struct hp_pool make_pool(size_t size_bytes, size_t count, size_t align_bytes)
{
    struct hp_pool pool;
    struct hp_pool_opts opts = {.align_bytes = align_bytes};
    struct hp_arena *arena = test_arena(hp_pool_footprint(size_bytes, count, &opts) + 1);
    assert_non_null(hp_arena_alloc(arena, 1, 1));
    assert_ok(hp_pool_init(&pool, arena, size_bytes, count, &opts, &err));
    assert_true(arena->used_bytes <= hp_pool_footprint(size_bytes, count, &opts) + 1);
    return pool;
}

TEST(it_gives_exactly_count_objects_and_remembers_the_peak)
{
    struct hp_pool pool = make_pool(24, 3, 0);
    void *first = hp_pool_get(&pool);
    void *second = hp_pool_get(&pool);
    hp_pool_put(&pool, first);
    hp_pool_put(&pool, second);
    assert_int_equal(hp_pool_in_use(&pool), 0);
    assert_int_equal(hp_pool_high_water(&pool), 2);

    assert_ptr_equal(hp_pool_get(&pool), second);
    assert_ptr_equal(hp_pool_get(&pool), first);
    assert_non_null(hp_pool_get(&pool));
    assert_null(hp_pool_get(&pool));
    assert_int_equal(hp_pool_in_use(&pool), 3);
    assert_int_equal(hp_pool_high_water(&pool), 3);
}

TEST(objects_have_the_alignment_asked_and_indexes_lead_back_to_them)
{
    static const size_t shapes[][3] = {{1, 0, 8},    {24, 0, 8},         {48, 0, 16},
                                       {65, 64, 64}, {5000, 4096, 4096}, {1000, 2, 8}};
    for (size_t i = 0; i < sizeof shapes / sizeof *shapes; i++) {
        struct hp_pool pool = make_pool(shapes[i][0], 100, shapes[i][1]);
        for (uint32_t index = 0; index < 100; index++) {
            void *object = hp_pool_get(&pool);
            assert_int_equal((uintptr_t)object % shapes[i][2], 0);
            assert_int_equal(hp_pool_index(&pool, object), index);
            assert_ptr_equal(hp_pool_at(&pool, index), object);
        }
    }
}

TEST(large_objects_start_in_different_cache_sets_unless_aligned_otherwise)
{
    struct hp_pool spread = make_pool(1024, 2, 64);
    struct hp_pool aligned = make_pool(1024, 2, 1024);
    assert_int_equal((char *)hp_pool_at(&spread, 1) - (char *)hp_pool_at(&spread, 0), 1088);
    assert_int_equal((char *)hp_pool_at(&aligned, 1) - (char *)hp_pool_at(&aligned, 0), 1024);
}

TEST(bad_sizes_are_refused_and_the_arena_is_left_as_it_was)
{
    struct hp_pool pool;
    struct hp_arena *arena = test_arena(65536);
    assert_invalid(hp_pool_init(&pool, arena, 0, 1, NULL, &err), "not 1 of 0");
    assert_invalid(hp_pool_init(&pool, arena, 8, 0, NULL, &err), "not 0 of 8");
    assert_invalid(hp_pool_init(&pool, arena, SIZE_MAX, 2, NULL, &err), "more than");
    assert_invalid(hp_pool_init(&pool, arena, (size_t)1 << 33, 1u << 31, NULL, &err), "more than");
    assert_invalid(hp_pool_init(&pool, arena, 8, 1, &(struct hp_pool_opts){24}, &err), "not 24");
    assert_error(hp_pool_init(&pool, arena, 65536, 1, NULL, &err), -ENOSPC, HP_CAUSE_NO_SPACE,
                 "80 bytes are missing");
    assert_int_equal(arena->used_bytes, 0);
    assert_int_equal(hp_pool_footprint(0, 1, NULL), 0);
}

TEST(checked_calls_name_a_double_put_and_a_foreign_pointer)
{
    struct hp_pool pool = make_pool(24, 2, 0);
    void *object;
    int outsider = 0;
    assert_int_equal(hp_pool_get_checked(&pool, &object), HP_POOL_OK);
    assert_int_equal(hp_pool_put_checked(&pool, &outsider), HP_POOL_FOREIGN);
    assert_int_equal(hp_pool_put_checked(&pool, NULL), HP_POOL_FOREIGN);
    for (int offset = 1; offset < 24; offset++)
        assert_int_equal(hp_pool_put_checked(&pool, (char *)object + offset), HP_POOL_FOREIGN);
    assert_int_equal(hp_pool_put_checked(&pool, (char *)object + 48), HP_POOL_FOREIGN);
    assert_int_equal(hp_pool_put_checked(&pool, hp_pool_at(&pool, 1)), HP_POOL_NOT_IN_USE);

    assert_int_equal(hp_pool_check(&pool, object), HP_POOL_OK);
    assert_int_equal(hp_pool_put_checked(&pool, object), HP_POOL_OK);
    assert_int_equal(hp_pool_check(&pool, object), HP_POOL_NOT_IN_USE);
    assert_int_equal(hp_pool_put_checked(&pool, object), HP_POOL_NOT_IN_USE);

    assert_int_equal(hp_pool_get_checked(&pool, &object), HP_POOL_OK);
    assert_int_equal(hp_pool_get_checked(&pool, &object), HP_POOL_OK);
    assert_int_equal(hp_pool_get_checked(&pool, &object), HP_POOL_EXHAUSTED);
    assert_null(object);
}

__attribute__((no_sanitize("address"))) static void scribble(volatile char *byte)
{
    *byte = 7;
}

TEST(a_checked_get_finds_a_write_after_put)
{
    struct hp_pool pool = make_pool(24, 1, 0);
    void *object;
    assert_int_equal(hp_pool_get_checked(&pool, &object), HP_POOL_OK);
    for (int offset = 0; offset < 24; offset++) {
        assert_int_equal(hp_pool_put_checked(&pool, object), HP_POOL_OK);
        scribble((char *)object + offset);
        assert_int_equal(hp_pool_get_checked(&pool, &object), HP_POOL_WRITTEN_AFTER_PUT);
    }
}

#ifdef HP_PRIV_ASAN
static void use_after_put(void)
{
    struct hp_pool pool = make_pool(24, 2, 0);
    void *object = hp_pool_get(&pool);
    hp_pool_put(&pool, object);
    close(STDERR_FILENO);
    *(volatile char *)object = 1;
}

static void overrun(void)
{
    struct hp_pool pool = make_pool(20, 2, 64);
    volatile char *object = hp_pool_get(&pool);
    close(STDERR_FILENO);
    object[20] = 1;
}

TEST(asan_sees_pooled_memory)
{
    assert_int_equal(WEXITSTATUS(run_in_child(use_after_put)), 1);
    assert_int_equal(WEXITSTATUS(run_in_child(overrun)), 1);
}
#endif
