#!/usr/bin/env bash
# Two sockets, with a NIC on the second, and a CPU mask wider than glibc's 1,024 bits.
# shellcheck source=tests/support/common.sh
source "$(dirname "$0")/../../support/common.sh"
# shellcheck source=tests/support/guest.sh
source "$root/tests/support/guest.sh"

need_kernel
carry "$bin/../tests/guest_two_nodes"
mapfile -t nodes < <(node 0 0-1 768 && node 1 2-3 512)
boot possible_cpus=1100 -m 1280 -smp 4,sockets=2 "${nodes[@]}" \
    -device pxb,id=far,bus=pci.0,bus_nr=8,numa_node=1 -netdev hubport,id=nowhere,hubid=0 \
    -device virtio-net-pci,bus=far,netdev=nowhere,romfile= <<<guest_two_nodes
