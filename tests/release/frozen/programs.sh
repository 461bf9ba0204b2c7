#!/usr/bin/env bash
# The programs that were written against each release still work.
# shellcheck source=tests/support/common.sh
source "$(dirname "$0")/../../support/common.sh"
need_root "AF_XDP"
rig_open

export RUNTIME_DIRECTORY=$work
for program in "$bin"/../tests/frozen_*; do
    "${on_trader[@]}" "$program" || fail "${program##*/} failed"
done
