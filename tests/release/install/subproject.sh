#!/usr/bin/env bash
# usage: subproject.sh BIN add_subdirectory|FetchContent
# A C++ project that includes the sources builds only what it links, and installs nothing unasked.
# shellcheck source=tests/release/install/common.sh
source "$(dirname "$0")/common.sh"

lines=$(from_manual "$2")
new_project user "${lines/\/srv\/git/$work}
enable_testing()
install(FILES main.cpp DESTINATION share)"
if [[ $2 == FetchContent ]]; then
    copy_sources libhotpath
    git=(env -u GIT_DIR -u GIT_INDEX_FILE GIT_CONFIG_GLOBAL=/dev/null git -C libhotpath)
    quietly "${git[@]}" init --initial-branch main
    quietly "${git[@]}" add .
    quietly "${git[@]}" -c user.name=libhotpath -c user.email= commit --message "The working tree"
    archive=guard
else
    copy_sources user/libhotpath
    archive=dpdk
fi
use_archives user "$archive"
build_project user
gets_no_flags user
! grep -e ' -I' commands || fail "our headers are not system headers"
jq -e '[.[] | select(.file | test("/lib/.*[.]c$")).command | contains(" -O2 ")] | length > 0 and all' \
    user/build/compile_commands.json >/dev/null || fail "the library is not optimised"
works_with hotpath user/build/trader
works_with "$archive" "user/build/with_$archive"
[[ $archive != guard ]] || exports_operators user/build/with_guard

find user/build \( -name CMakeFiles -o -name hotpath-src \) -prune -o \
    -type f \( -name '*.a' -o -executable -o -name 'CPack*' \) -printf '%f\n' | LC_ALL=C sort >made
printf '%s\n' libhotpath.a "libhotpath_$archive.a" trader "with_$archive" >wanted
same wanted made
grep -qx 'CMAKE_BUILD_TYPE:STRING=' user/build/CMakeCache.txt || fail "it chose the project's build type"
quietly ctest --test-dir user/build --show-only
grep -q 'Total Tests: 0' said || fail "the project got tests: $(cat said)"

quietly cmake --install user/build --prefix "$work/unasked"
[[ $(find unasked ! -type d) == unasked/share/main.cpp ]] || fail "it installed $(find unasked ! -type d)"
quietly cmake user/build -DHOTPATH_INSTALL=ON
install_build user/build
new_project next
build_project next
