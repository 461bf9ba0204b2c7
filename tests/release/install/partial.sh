#!/usr/bin/env bash
# A build with parts turned off, or with only some targets made, installs what there is.
# shellcheck source=tests/release/install/common.sh
source "$(dirname "$0")/common.sh"

quietly cmake -S "$root" -B build -DHOTPATH_{XDP,DPDK,PCAP}=OFF -DCMAKE_BUILD_TYPE=None -DCMAKE_INSTALL_LIBDIR=lib
quietly cmake --build build --target hotpath
install_build build
[[ ! -e $prefix/bin/hotpath-run && ! -L $prefix/bin/hotpath-run ]] || fail "hotpath-run came without its programs"
[[ $(ls "$lib/pkgconfig") == hotpath.pc ]] || fail "pkg-config is offered $(ls "$lib/pkgconfig")"
new_project user
build_project user
new_project user "find_package(hotpath REQUIRED COMPONENTS xdp guard)"
objects "hotpath::xdp is not in this installation; install libxdp-dev libbpf-dev, and build" cmake user/build
objects "hotpath::guard is not in this installation; install libdw-dev, and build" cmake user/build

quietly cmake --build build --target tick-to-trade exchange
quietly cmake --install build --prefix "$prefix"
quietly "$prefix/bin/hotpath-run" --out out "${short_run[@]}"
grep -q "this installation was built without: using sockets" said || fail "it said: $(cat said)"
holds out/run.json '.port == "socket" and .orders_sent > 50 and .orders_received == .orders_sent'
