#!/usr/bin/env bash
# Cross-builds the core for aarch64, and runs its unit tests under qemu-user.
# shellcheck source=tests/support/common.sh
source "$(dirname "$0")/../../support/common.sh"
[[ $(uname -m) == x86_64 ]] || HOTPATH_NO_SKIP='' skip "this host runs the unit tests natively"

folder=$(dirname "$bin")/aarch64
export HOTPATH_ARM_ROOT=$folder/root

# With private lists, and only unpacked: installing arm64 packages would upgrade the host's libc.
if [[ ! -d $HOTPATH_ARM_ROOT ]]; then
    mkdir -p lists/partial cache "$folder"
    : >status
    apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures::=arm64 -o APT::Sandbox::User="$(id -un)"
        -o Dir::State::Lists="$work/lists" -o Dir::State::status="$work/status" -o Dir::Cache="$work/cache")
    "${apt[@]}" update
    "${apt[@]}" download {libnuma1,libnuma-dev,liburcu8,liburcu-dev,libcmocka0,libcmocka-dev}:arm64
    for package in *.deb; do
        dpkg -x "$package" unpacked
    done
    mv unpacked "$HOTPATH_ARM_ROOT"
fi

"$root/cmake/build.sh" "$folder/build" --toolchain "$root/tests/release/aarch64/toolchain.cmake" \
    -DHOTPATH_TESTS=ON -DHOTPATH_WERROR=ON -DHOTPATH_PROGRAMS=OFF -DHOTPATH_{XDP,DPDK,PCAP}=OFF -- unit_tests
ctest --test-dir "$folder/build" --label-regex '^unit$' --no-tests=error --output-on-failure --parallel 2
