#!/usr/bin/env bash
# BUILD_SHARED_LIBS gives shared libraries but for the guard, and all that is installed works with them.
# shellcheck source=tests/release/install/common.sh
source "$(dirname "$0")/common.sh"

quietly cmake -G Ninja -S "$root" -B build -DBUILD_SHARED_LIBS=ON -DHOTPATH_WERROR=ON -DCMAKE_BUILD_TYPE=None -DCMAKE_INSTALL_LIBDIR=lib
quietly cmake --build build
quietly cmake --install build --prefix first
mv first "$prefix"
rm -r build
export CMAKE_PREFIX_PATH=$prefix PKG_CONFIG_PATH=$prefix/lib/pkgconfig

[[ $(cd "$prefix/lib" && echo ./*.a) == ./libhotpath_guard.a ]] || fail "lib has $(ls "$prefix/lib")"
for name in hotpath hotpath_{xdp,dpdk,pcap,diag}; do
    readelf --dynamic "$prefix/lib/lib$name.so" >dynamic
    grep -qF "soname: [lib$name.so.${version%.*}]" dynamic || fail "lib$name.so has $(cat dynamic)"
done
quietly "$prefix/bin/hotpath-run" --port socket --out out "${short_run[@]}"
traded out socket

new_project user
use_archives user "${optional[@]}"
build_project user
for name in "${optional[@]}"; do quietly "user/build/with_$name"; done
cp user/main.cpp .
LD_LIBRARY_PATH=$prefix/lib quietly bash -ec "$(from_manual 'pkg-config --cflags'); ./trader"
# A call that is bound lazily would run the dynamic linker in the middle of a tick.
for program in trader user/build/trader; do
    readelf --dynamic $program | grep -E 'BIND_NOW|libhotpath.so' >dynamic
    [[ $(wc -l <dynamic) == 2 ]] || fail "$program has $(cat dynamic)"
done
bash "$root/tests/library/plugins/plugins.sh" "$bin" "$prefix"
