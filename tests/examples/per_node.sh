#!/usr/bin/env bash
# In a two-node guest on Debian's own kernel: a trader on each node, one by sockets and one by AF_XDP
# on a VLAN device, each against an exchange of its own.
# shellcheck source=tests/support/common.sh
source "$(dirname "$0")/../support/common.sh"
# shellcheck source=tests/support/guest.sh
source "$root/tests/support/guest.sh"

need_kernel
carry "$bin"/{per-node,exchange} "$(command -v ip)"
mapfile -t nodes < <(node 0 0-1 512 && node 1 2-3 512)
boot "" -m 1024 -smp 4,sockets=2 "${nodes[@]}" <<END
cd /tmp
mkdir -p /run /var/run
/opt/ip netns add far
/opt/ip link add near type veth peer name far netns far
/opt/ip link add link near name near.141 type vlan id 141
/opt/ip -n far link add link far name far.141 type vlan id 141
/opt/ip address add 10.77.0.2/24 dev near.141
/opt/ip -n far address add 10.77.0.1/24 dev far.141
for name in near near.141; do /opt/ip link set \$name up; done
for name in far far.141; do /opt/ip -n far link set \$name up; done

printf '[limits]\\norder_dollars = 1000000000\\n' >wide.ini
common="--allow-system-clock --wait block ${small[*]}"
vlan="--line 239.77.0.1:26477 --gateway 10.77.0.1:26478"
per-node \$common --seconds 200 --probes --config wide.ini --rerequest 127.0.0.1:26478 --report 0.json --log 0.log \\
    --and \$common \$vlan --seconds 200 --probes --config wide.ini --rerequest 10.77.0.1:26478 --local 10.77.0.2:26479 \\
    --port xdp --iface near.141 --ready ready --report 1.json --log 1.log &
while [ ! -e ready ]; do kill -0 \$!; sleep 0.1; done
exchange \$common --cpu 0 --rate 1000 --seconds 8 --report 0x.json &
/opt/ip netns exec far exchange \$common \$vlan --cpu 2 --rate 1000 --seconds 8 --seed 2 --iface far.141 \\
    --trader 10.77.0.2:26479 --report 1x.json
wait
for file in 0 0x 1 1x; do echo "report \$(tr -d ' \\n' <\$file.json)"; done
END
sed -n 's/^report //p' console | jq -s . >reports.json
holds reports.json '[.[0, 2] | [.port, .cpu, .memory_node, .housekeeping]] == [["socket", 1, 0, "0,2"], ["xdp", 3, 1, "0,2"]]'
holds reports.json '.[0].orders_sent > 10 and .[0].orders_sent == .[1].orders_received and .[0].messages == .[1].messages'
holds reports.json '.[2].orders_sent > 10 and .[2].orders_sent == .[3].orders_received and .[2].messages == .[3].messages'
