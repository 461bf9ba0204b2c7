/* Every form of new and delete, under whichever allocator the program was given. */
#include <map>
#include <new>
#include <string>
#include <vector>

#include "fixture.h"

namespace desk
{

class Book
{
    std::vector<int> levels;
    std::map<int, std::string> names;

  public:
    void grow(int price)
    {
        levels.push_back(price);
        names[price].assign(100, 'x');
        KEEP(price);
    }
};

} // namespace desk

static void *kept(void *block)
{
    KEEP(block);
    return block;
}

TEST(every_form_counts_once)
{
    const std::align_val_t wide{256};
    create_guard(0);
    hp_guard_enter(guard);
    operator delete(kept(operator new(8)));
    operator delete(kept(operator new(8)), 8);
    operator delete(kept(operator new(8, std::nothrow)), std::nothrow);
    operator delete(kept(operator new(8, wide)), wide);
    operator delete(kept(operator new(8, wide)), 8, wide);
    operator delete(kept(operator new(8, wide, std::nothrow)), wide, std::nothrow);
    operator delete[](kept(operator new[](8)));
    operator delete[](kept(operator new[](8)), 8);
    operator delete[](kept(operator new[](8, std::nothrow)), std::nothrow);
    operator delete[](kept(operator new[](8, wide)), wide);
    operator delete[](kept(operator new[](8, wide)), 8, wide);
    void *last = kept(operator new[](8, wide, std::nothrow));
    auto address = reinterpret_cast<uintptr_t>(last);
    operator delete[](last, wide, std::nothrow);
    hp_guard_leave(guard);
    assert_int_equal(address % 256, 0);
    assert_count(HP_GUARD_ALLOCATION, 12);
    assert_count(HP_GUARD_FREE, 12);
    assert_contains(report(), "1 x operator new[] in every_form_counts_once");
    assert_contains(report(), getenv("EXPECT_MIMALLOC") ? "libmimalloc" : "libc.so");
}

TEST(a_container_is_put_down_to_the_method_that_uses_it)
{
    desk::Book book;
    struct hp_guard_site sites[16];
    create_guard(0);
    hp_guard_enter(guard);
    book.grow(1);
    hp_guard_leave(guard);
    assert_count(HP_GUARD_ALLOCATION, 3);
    int count = hp_guard_read_sites(guard, sites, 16, &err), named = 0;
    for (int i = 0; i < count; i++)
        named += !strcmp(sites[i].call, "operator new") &&
                 !strcmp(sites[i].function, "desk::Book::grow(int)");
    if (named != 3)
        fail_msg("%s", report());
}

TEST(a_failed_new_throws_and_counting_goes_on)
{
    volatile size_t too_much = SIZE_MAX / 4;
    bool thrown = false;
    create_guard(0);
    hp_guard_enter(guard);
    void *none = operator new(too_much, std::nothrow);
    /* mimalloc, where it is built as C, aborts instead. */
    try {
        if (!getenv("EXPECT_MIMALLOC"))
            operator delete(kept(operator new(too_much)));
    } catch (const std::bad_alloc &) {
        thrown = true;
    }
    operator delete[](kept(operator new[](8)));
    hp_guard_leave(guard);
    assert_true(!none && thrown == !getenv("EXPECT_MIMALLOC"));
    operator delete(none);
    assert_contains(report(), "1 x operator new[] in a_failed_new_throws");
}
