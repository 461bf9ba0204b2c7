#!/usr/bin/env bash
# use on two copies, a second apart, of a host with 256 CPUs: each trouble in turn, and none.
# shellcheck source=tests/support/common.sh
source "$(dirname "$0")/../support/common.sh"
# shellcheck source=tests/tool/planted.sh
source "$root/tests/tool/planted.sh"

put() {
    mkdir -p "$(dirname "$1")"
    printf '%s\n' "${@:2}" >"$1"
}

# save FOLDER SECONDS: a healthy host. Process 42 spins on CPU 200, and every other CPU is idle.
save() (
    local cpu t=$2
    mkdir "$1" && cd "$1"
    put proc/uptime "$t.00 0.00"
    put proc/stat "cpu  ${t}00 0 0 $((t * 25500)) 0 0 0 0 0 0"
    put proc/schedstat "version 15"
    put proc/net/dev "Inter-|" " face |" "  eth0: $((t * 12500000)) ${t}000 0 0 0 0 0 0 0 0 0 0 0 0 0 0"
    for cpu in {0..255}; do
        echo "cpu$cpu $((cpu == 200 ? t * 100 : 0)) 0 0 $((cpu == 200 ? 0 : t * 100)) 0 0 0 0 0 0" >>proc/stat
        echo "cpu$cpu 0 0 0 0 0 0 5 0 9" >>proc/schedstat
        printf '0000000a 00000000 00000000 0 0 0 0 0 0 0 0 0 %08x\n' "$cpu" >>proc/net/softnet_stat
    done
    put proc/pressure/cpu "some avg10=0.00 total=0"
    put proc/pressure/memory "some avg10=0.00 total=0"
    put proc/pressure/io "some avg10=0.00 total=0"
    put proc/meminfo "MemTotal: 1000 kB" "MemAvailable: 750 kB"
    put proc/vmstat "allocstall_dma 0" "allocstall_normal 0" "pswpin 0" "oom_kill 0"
    put proc/diskstats "8 0 sda $t 0 0 0 0 0 0 0 0 0 0" "8 1 sda1 $t 0 0 0 0 0 0 0 0 0 0"
    put sys/class/block/sda1/partition 1
    put sys/block/sda/device/ioerr_cnt 0x0
    put sys/class/net/eth0/speed 1000
    put sys/devices/system/cpu/cpu9/thermal_throttle/core_throttle_count 0
    put proc/net/snmp "Udp: InDatagrams InErrors OutDatagrams RcvbufErrors SndbufErrors" "Udp: 9 0 9 0 0"
    put proc/net/udp6 heading "1: 00000000000000000000000001000000:0050 0:0 07 0:0 0:0 0 0 0 77 2 0 0"
    put proc/42/stat "42 (a b) c) R 1 1 1 0 0 0 0 0 0 0 ${t}00 0$(printf ' 0%.0s' {1..23}) 200"
    put proc/42/task/42/stat "$(cat proc/42/stat)"
    put proc/42/task/42/schedstat "1 0 1"
    mkdir proc/42/{fd,ns} proc/self{,/ns}
    ln -s 'socket:[77]' proc/42/fd/3
    ln -s 'net:[1]' proc/42/ns/net
    ln -s 'net:[1]' proc/self/ns/net
    "save_$version" "$t"
)

save_v2() {
    put proc/42/cgroup 0::/desk/trader
    put proc/self/mountinfo "1 1 0:1 / /cg rw shared:1 - cgroup2 cgroup2 rw"
    put cg/desk/trader/cpu.max "max 100000"
    put cg/desk/cpu.max "200000 100000"
    put cg/desk/cpu.stat "usage_usec ${1}000000" "nr_periods ${1}0" "nr_throttled 0" "throttled_usec 0"
    put cg/desk/trader/memory.max 4096
    put cg/desk/trader/memory.high max
    put cg/desk/trader/memory.current 1024
    put cg/desk/trader/memory.events "high 0" "max 0" "oom_kill 0"
}

# As in a container, which has only its own part mounted.
save_v1() {
    put proc/42/cgroup 5:cpuset:/other 4:memory:/box/desk/trader 3:cpu,cpuacct:/box/desk/trader 0::/
    put proc/self/mountinfo "1 1 0:1 / /cg/cpuset rw - cgroup cgroup rw,cpuset" \
        "2 1 0:2 /box /cg/cpu rw - cgroup cgroup rw,cpu,cpuacct" "3 1 0:3 /box /cg/memory rw - cgroup cgroup rw,memory"
    put cg/cpu/desk/trader/cpu.cfs_quota_us -1
    put cg/cpu/desk/cpu.cfs_quota_us 200000
    put cg/cpu/desk/cpu.cfs_period_us 100000
    put cg/cpu/desk/cpuacct.usage "${1}000000000"
    put cg/cpu/desk/cpu.stat "nr_periods ${1}0" "nr_throttled 0" "throttled_time 0"
    put cg/memory/desk/trader/memory.limit_in_bytes 4096
    put cg/memory/desk/trader/memory.usage_in_bytes 1024
    put cg/memory/desk/trader/memory.failcnt 0
    put cg/memory/desk/trader/memory.oom_control "oom_kill_disable 0" "oom_kill 0"
}

compare() {
    look "$1" use --since before --root after --pid 42 "${@:2}"
}

begin() {
    version=$1
    rm -rf before after
    save before 10
    save after 11
    compare seen --json
    holds seen '.suspect == null and .notes == [] and .seconds == 1'
    jq '[.resources[] | {"\(.kind) \(.name)": .utilisation}] | add' seen >used
    holds used '.["cpu 200"] == 1 and .["cpu 0"] == 0 and .["thread a b) c 42"] == 1 and .["memory all"] == 0.25'
    holds used '.["nic eth0"] == 0.1 and has("disk sda") and (has("disk sda1") | not)'
    holds used '.["cgroup cpu /desk"] == 0.5 and .["cgroup memory /desk/trader"] == 0.25'
}

# Each line of input is a file, an edit of its later copy, and the words that must then come first.
blames() {
    local file edit words
    while IFS='|' read -r file edit words; do
        sed -E -i.healthy "$edit" "after/$file"
        compare screen
        head -n 1 screen >first
        says first "^Suspect: $words"
        mv "after/$file.healthy" "after/$file"
    done
}

begin v1
blames <<'END'
cg/cpu/desk/cpu.stat|s/ttled 0/ttled 4/; s/time 0/time 200000000/|cgroup cpu /desk: its CPU quota stopped it in 4 of 10 periods, for 200 ms
cg/memory/desk/trader/memory.failcnt|s/0/3/|cgroup memory /desk/trader: .*3 times at the limit
cg/memory/desk/trader/memory.oom_control|s/kill 0/kill 1/|cgroup memory /desk/trader: .*killed
END

begin v2
blames <<'END'
cg/desk/cpu.stat|s/ttled 0/ttled 4/; s/usec 0/usec 200000/|cgroup cpu /desk: its CPU quota stopped it in 4 of 10 periods, for 200 ms
cg/desk/trader/memory.events|s/high 0/high 3/|cgroup memory /desk/trader: .*3 times at the limit
cg/desk/trader/memory.events|s/kill 0/kill 1/|cgroup memory /desk/trader: .*killed
proc/stat|s/^cpu200 .*/cpu200 1070 0 0 0 0 0 0 30 0 0/|cpu 200: the hypervisor took 30%
proc/stat|s/^cpu200 .*/cpu200 1060 0 0 0 0 10 30 0 0 0/|cpu 200: interrupts took 40%
proc/schedstat|/^cpu77 /s/ 0 9/ 500000000 9/|cpu 77: threads waited 500 ms
proc/net/softnet_stat|/000000ff$/s/ 00000000/ 00000010/|cpu 255: .* dropped 16
sys/devices/system/cpu/cpu9/thermal_throttle/core_throttle_count|s/0/2/|cpu 9: .*heat
proc/42/task/42/schedstat|s/ 0 / 100000000 /|thread a b\) c 42: it waited for CPU 200 for 10%
proc/42/task/42/stat|s/ 0 0 1100/ 6 0 1100/|thread .* 6 page faults
proc/vmstat|s/normal 0/normal 7/|memory all: .*7 stalls
proc/vmstat|s/kill 0/kill 1/|memory all: .*killed
proc/pressure/memory|s/total=0/total=50000/|memory all: .*PSI 5%
proc/pressure/io|s/total=0/total=400000/|disk all: .* 40%
proc/diskstats|/sda /s/0 0$/950 3000/|disk sda: it was busy 95%
sys/block/sda/device/ioerr_cnt|s/0x0/0x1a/|disk sda: 26 failed
proc/net/dev|s/11000 0 0/11000 0 800/|nic eth0: .*800 rx drops
sys/class/net/eth0/speed|s/1000/100/|nic eth0: it ran at 100%
proc/net/snmp|s/9 0 9 0/9 8 9 8/|net udp: a receive buffer overflowed \(8 overflows\)
proc/net/udp6|s/0$/12/|socket \[::1\]:80: .* 12 datagrams for pid 42
END

# One screen, even with every CPU in trouble; errors come first, and a cause before its effect.
compare screen
says screen '^cpu 200 +0 +0 +100%'
sed -i 's/ 0 9$/ 500000000 9/' after/proc/schedstat
sed -i 's/0$/12/' after/proc/net/udp6
sed -i 's/ttled 0/ttled 4/' after/cg/desk/cpu.stat
compare screen
(($(wc -l <screen) < 40)) || fail "it took $(wc -l <screen) lines"
for words in '^Suspect: cgroup cpu' '^   Also: socket' '^disk sda' '^nic eth0' '^memory all' 'shows 2[0-9][0-9] more'; do
    says screen "$words"
done
grep -A 1 '^resource' screen >first
says first '^socket'
look_in_window 24 60 screen use --since before --root after --pid 42
fits 24 60 screen
says screen $'^\033.31mSuspect: cgroup cpu'
says screen 'shows 2[0-9][0-9] more'
compare screen --all
[[ $(grep -c '^cpu [0-9]' screen) == 256 ]] || fail "--all left out a CPU"

# What is missing is unknown, and never zero.
rm -r {before,after}/{cg,sys,proc/{pressure,net,schedstat,meminfo,vmstat,diskstats}}
compare seen --json
holds seen 'any(.notes[]; test("PSI is off.*psi=1")) and .suspect == null'
holds seen '.resources[] | select(.kind == "memory") | [.utilisation, .saturation, .errors] == [null, null, null]'
refuses 1 "cannot read nowhere/proc/stat" "$hotpath" use --root nowhere
refuses 1 "no earlier" "$hotpath" use --root before --since after
refuses 2 "--since needs --root" "$hotpath" use --since before
