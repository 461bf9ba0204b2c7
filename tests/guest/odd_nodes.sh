#!/usr/bin/env bash
# A node without memory, a node without CPUs, reserved huge pages and an isolated CPU.
# shellcheck source=tests/programs/common.sh
source "$(dirname "$0")/../programs/common.sh"
# shellcheck source=tests/guest/boot.sh
source "$root/tests/guest/boot.sh"

need_kernel
carry "$bin/../tests/guest_odd_nodes"
mapfile -t nodes < <(node 0 0-1 768 && node 1 2-3 '' && node 2 '' 2304)
boot "isolcpus=3 hugepagesz=1G hugepages=2:1 hugepagesz=2M hugepages=2:8" \
    -m 3072 -smp 4,sockets=2 "${nodes[@]}" <<<guest_odd_nodes
