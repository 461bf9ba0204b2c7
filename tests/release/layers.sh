#!/usr/bin/env bash
# Modules depend only downward, and the programs use nothing private.
# shellcheck source=tests/support/common.sh
source "$(dirname "$0")/../support/common.sh"
cd "$root"

# Each layer may use those before it, and itself. An optional archive may use only the core.
layers=(
    "arch error version fail bits"
    "os"
    "cpuset topology placement affinity arena resident clock skew"
    "ring_common ring msgring pool hist"
    "live log log_c log_cxx log_format log_site pacer trace counters endpoint port socket hotpath"
)
archives=(xdp dpdk pcap guard "doctor hlog recorder")
declare -A layer_of
index=0
for modules in "${layers[@]}" "${archives[@]}"; do
    for module in $modules; do layer_of[$module]=$index; done
    index=$((index + 1))
done

# From a path under lib/ or include/hotpath/.
layer() {
    local module=${1%%[/.]*}
    [[ ${layer_of[$module]:-} ]] || fail "the module $module is in no layer: add it to this test"
    echo "${layer_of[$module]}"
}

checked=0
while IFS=: read -r file included; do
    own=${file#lib/} own=${own#include/hotpath/}
    [[ -f lib/$included || -f include/hotpath/$included ]] || included=${own%/*}/$included
    from=$(layer "$own") to=$(layer "$included")
    ((to == from || (to < from && to < ${#layers[@]}))) || fail "$file may not use $included"
    checked=$((checked + 1))
done < <(grep -rE '^#include (<hotpath/|")' include lib | sed -E 's/#include (<hotpath\/|")([^>"]*).*/\2/')
((checked > 300)) || fail "only $checked includes were found"

! grep -rniE 'hp_priv_' examples bench || fail "a program uses a private name"
! grep -rnE '#include "(\.\./)+lib/' examples bench || fail "a program uses a private header"
! grep -rniwE 'itch|mold|moldudp64|ouch' include lib || fail "the library knows a market"
! grep -rhE '^#include <' include | grep -vE '<(hotpath/|std[a-z]+\.h|string\.h|errno\.h|pthread\.h|[a-z_]+>)' ||
    fail "a public header includes a dependency's"
