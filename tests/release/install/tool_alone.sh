#!/usr/bin/env bash
# The hotpath command builds, installs and is packaged without the examples.
# shellcheck source=tests/release/install/common.sh
source "$(dirname "$0")/common.sh"
command -v dpkg-shlibdeps >/dev/null || skip "making a .deb needs dpkg-dev"

quietly cmake -S "$root" -B build -DHOTPATH_{EXAMPLES,XDP,DPDK,PCAP,GUARD}=OFF -DCMAKE_BUILD_TYPE=None
quietly cmake --build build
holds build/compile_commands.json 'all(.command | test("/examples/(common|tick_to_trade|exchange)") | not)'
install_build build
[[ $(ls "$prefix/bin") == hotpath ]] || fail "bin has $(ls "$prefix/bin")"

quietly cpack --config build/CPackConfig.cmake -B "$work/packages"
dpkg-deb --extract packages/hotpath-tools_*.deb unpacked
for folder in "$prefix" unpacked/usr; do
    "$folder/bin/hotpath" report "$root/tests/release/golden/trace.v1" --json >report.json
    holds report.json '.total.count == 2'
done
