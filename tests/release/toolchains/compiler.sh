#!/usr/bin/env bash
# usage: compiler.sh BIN gcc-11|clang-13|newest-gcc|newest-clang
# With warnings as errors, that compiler builds the library and a copy of the installed template,
# and accepts them and the headers' tests under each standard.
# shellcheck source=tests/release/install/common.sh
source "$(dirname "$0")/../install/common.sh"

# conda-forge's compilers bring a C library of their own. These flags give them the host's.
newest=$root/build/compilers/bin
host=$(gcc -dumpmachine)
case $2 in
gcc-11) c=gcc-11 cxx=g++-11 flags='' ;;
clang-13) c=clang-13 cxx=clang++-13 flags='' ;;
newest-gcc)
    c=$newest/${host%%-*}-conda-linux-gnu-gcc cxx=${c%gcc}g++
    flags="--sysroot=/ -idirafter /usr/include/$host -B/usr/lib/$host -Wl,-rpath-link,/usr/lib/$host"
    ;;
newest-clang) c=$newest/clang cxx=$newest/clang++ flags="--no-default-config --sysroot=/ --target=$host" ;;
esac
type "$c" "$cxx" &>/dev/null ||
    HOTPATH_NO_SKIP='' skip "there is no $2: see \`cmake/install-packages.sh toolchains\`"
printf '#!/bin/sh\nexec "%s" %s "$@"\n' "$c" "$flags" >cc
printf '#!/bin/sh\nexec "%s" %s "$@"\n' "$cxx" "$flags" >c++
chmod +x cc c++
export CC=$work/cc CXX=$work/c++ CMAKE_BUILD_PARALLEL_LEVEL=1
"$CC" --version | sed -n 1p

# Only gcc finds more to warn of when it optimises.
level=-O0
[[ $2 != *gcc* ]] || level=-O2
options=(-DCMAKE_BUILD_TYPE=None -DCMAKE_C_FLAGS="$level -Werror" -DCMAKE_LIBRARY_ARCHITECTURE="$host")

quietly cmake -S "$root" -B library "${options[@]}" -DHOTPATH_PROGRAMS=OFF -DHOTPATH_{WERROR,XDP,DPDK,PCAP,DIAG,GUARD}=ON
quietly cmake --build library
install_build library

cp -r "$prefix/share/hotpath/examples/tick_to_trade" mine
quietly cmake -S mine -B mine/build "${options[@]}"
quietly cmake --build mine/build
quietly "$bin/exchange" write day --messages 20000 "${small[@]}"
mine/build/tick-to-trade replay day --books "${small[@]}" >copy.csv
"$bin/tick-to-trade" replay day --books "${small[@]}" >original.csv
[[ -s copy.csv ]] || fail "no books"
same original.csv copy.csv

# Both were built as C11, from which C17 differs only in its number. Older compilers know C23 as c2x.
jq -r '.[] | select(.file | endswith(".c")) | "cd \(.directory) && \(.command | sub(" -o [^ ]+ -c "; " ")) -std=c2x -fsyntax-only"' \
    {library,mine/build}/compile_commands.json >as_c23
quietly bash -e as_c23

# The frozen programs use every function and macro of the headers.
(cd "$prefix/include" && printf '#include <%s>\n' hotpath/*.h) >all.c
(cd "$prefix/include" && printf '#include <%s>\n' hotpath/*.h hotpath/*.hpp) >all.cpp
strict=(-Wall -Wextra -Wconversion -Wsign-conversion -Wshadow -Werror -fsyntax-only -I"$prefix/include")
for standard in c11 c17 c2x; do
    quietly "$CC" -std=$standard "${strict[@]}" -Wpedantic all.c
    quietly "$CC" -std=$standard "${strict[@]}" -D_GNU_SOURCE "$root"/tests/release/frozen/*/*.c
done
for standard in c++17 c++20 c++2b; do
    quietly "$CXX" -std=$standard "${strict[@]}" -Wpedantic all.cpp
    quietly "$CXX" -std=$standard "${strict[@]}" "$root"/tests/release/frozen/*/*.cpp
done
