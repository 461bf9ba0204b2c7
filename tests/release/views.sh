#!/usr/bin/env bash
# No typed handle takes a view for its contents: it copies them, or it does not compile.
# shellcheck source=tests/support/common.sh
source "$(dirname "$0")/../support/common.sh"

# Each line is an error of its own, since each has a type of its own.
cat >refused <<'END'
hp::ring<std::string_view>().init(nullptr, 1, nullptr)
hp::ring<std::span<int>>().open("", HP_END_PRODUCER, 1, nullptr, nullptr)
hp::ring<const char *>().open("", HP_END_PRODUCER, 1, nullptr, nullptr)
hp::pool<std::wstring_view>().init(nullptr, 1, nullptr, nullptr)
hp::fanin<std::span<char, 4>>().init(nullptr, 1, 1, nullptr)
hp::broadcast<std::u16string_view>().init(nullptr, 1, nullptr)
hp::broadcast<int *>().open("", HP_END_PRODUCER, 1, nullptr, nullptr)
hp::latest<std::optional<std::string_view>>().init(nullptr, 1, nullptr)
hp::latest<std::array<std::string_view, 2>>().init(nullptr, 1, nullptr)
hp::latest<boost::string_view>().init(nullptr, 1, nullptr)
hp::latest<std::initializer_list<int>>().init(nullptr, 1, nullptr)
hp::journal().append(std::span<std::u32string_view>())
hp::journal().append(std::vector<long *>())
hp::journal().append(std::vector<std::string>())
hp::journal().append(boost::iterator_range<const char *>())
hp::journal().append(boost::asio::const_buffer())
hp::journal().append(std::variant<int, std::string_view>())
hp::journal().append(std::array<const char *, 2>())
hp::journal().append(std::optional<const char *>())
hp::journal().append(derived_view())
hp::journal().append(noted())
hp::ring<secretive>().open("", HP_END_PRODUCER, 1, nullptr, nullptr)
hp::ring<std::pair<int, std::string_view>>().init(nullptr, 1, nullptr)
hp::ring<std::tuple<std::span<long>>>().init(nullptr, 1, nullptr)
hp::journal().append(std::cref(errno))
hp::journal().append(static_cast<short *>(nullptr))
END
{
    printf '#include <%s>\n' hotpath/plumbing.hpp array span string vector boost/{utility/string_view,range/iterator_range_core,asio/buffer}.hpp
    echo 'struct noted { long id; std::string note; const char *data() const; size_t size() const; };'
    echo 'struct derived_view : std::ranges::view_base { const char *first, *last, *step; };'
    echo 'class secretive { static constexpr const char *hp_type = "order/3"; int price; };'
    awk '{ print "int f" NR "() { return " $0 "; }" }' refused
} >refused.cpp
for compiler in g++ "clang++ -ferror-limit=0"; do
    ! $compiler -std=c++20 -fsyntax-only -I"$root/include" refused.cpp 2>said || fail "$compiler takes every view"
    found=$(grep -cE 'error: static.assert.*(a view or span|an address means|trivially copyable|public member)' said)
    ((found == $(wc -l <refused))) || fail "$compiler refuses $found of $(wc -l <refused): $(grep error: said)"
done
