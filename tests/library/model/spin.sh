# shellcheck shell=bash
# Sourced after common.sh.

# verdict MODEL [-DMUTATION...]: searches every state, and prints "holds" or "fails".
verdict() {
    local model=$1
    shift
    cp "${root:?}"/tests/library/model/*.pml .
    spin "$@" -a "$model.pml" >spin.log || fail "spin refuses $model: $(cat spin.log)"
    gcc -O1 -w -DSAFETY -DCOLLAPSE -DMEMLIM=4096 -o pan pan.c
    ./pan -m200000 -w24 >pan.log || true
    if grep -q '^pan:1: assertion violated' pan.log; then
        echo fails
    elif grep -q 'errors: 0' pan.log && ! grep -qE 'too small|not completed|-DMEMLIM bound' pan.log; then
        echo holds
    else
        fail "the search of $model is not conclusive: $(cat pan.log)"
    fi
}
