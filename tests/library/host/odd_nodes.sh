#!/usr/bin/env bash
# A node without memory, a node without CPUs, reserved huge pages and an isolated CPU.
# shellcheck source=tests/support/common.sh
source "$(dirname "$0")/../../support/common.sh"
# shellcheck source=tests/support/guest.sh
source "$root/tests/support/guest.sh"

need_kernel
carry "$bin/../tests/guest_odd_nodes"
mapfile -t nodes < <(node 0 0-1 768 && node 1 2-3 '' && node 2 '' 2304)
boot "isolcpus=3 hugepagesz=1G hugepages=2:1 hugepagesz=2M hugepages=2:8" \
    -m 3072 -smp 4,sockets=2 "${nodes[@]}" <<<guest_odd_nodes
