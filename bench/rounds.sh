# shellcheck shell=bash
# Sourced by the scripts that run the example in rounds: their options, their build, and one run.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
# shellcheck source=examples/rig.sh
source "$root/examples/rig.sh"
script=${0##*/}
bin='' out='' names=()

fail() {
    echo "$script: $1" >&2
    exit "${2:-1}"
}

# read_options "NAME..." ARGUMENT...: sets a variable for each --NAME, and names to the other words.
# The caller has set usage, seconds and rounds.
read_options() {
    local known=" $1 seconds rounds out bin " name value
    shift
    while (($#)); do
        name=${1%%=*}
        case $name in
        -h | --help) echo "${usage:?}" && exit 0 ;;
        --version) exec "$root/examples/run.sh" --version ;;
        -*) [[ $known == *" ${name#--} "* ]] || fail "there is no option $1 (see --help)" 2 ;;
        *) names+=("$1") && shift && continue ;;
        esac
        if [[ $1 == *=* ]]; then value=${1#*=}; else value=${2:-} && shift; fi
        [[ $value ]] || fail "$name needs a value (see --help)" 2
        shift
        printf -v "${name#--}" %s "$value"
    done
    [[ ${seconds:?} =~ ^(0|[1-9][0-9]{0,2})(\.[0-9]{1,3})?$ && $seconds =~ [1-9] ]] ||
        fail "--seconds takes a number from 0.001 to 999, not \"$seconds\"" 2
    [[ ${rounds:?} =~ ^[1-9][0-9]?$ ]] || fail "--rounds takes a whole number from 1 to 99, not \"$rounds\"" 2
}

# only_names "NAME...": refuses any other word, and takes all where none was given.
only_names() {
    local name
    for name in "${names[@]}"; do
        [[ " $1 " == *" $name "* ]] || fail "unexpected argument \"$name\" (see --help)" 2
    done
    ((${#names[@]})) || read -ra names <<<"$1"
}

# prepare TARGET...: installs and builds unless there is a --bin, and makes the folders.
prepare() {
    ((EUID == 0)) || fail "this needs root, for AF_XDP; use sudo"
    "$root/cmake/install-packages.sh" rounds
    if [[ ! $bin ]]; then
        "$root/cmake/install-packages.sh" core example xdp dpdk
        "$root/cmake/build.sh" "$root/build" -DHOTPATH_{EXAMPLES,XDP,DPDK}=ON -- tick-to-trade exchange hotpath-command "$@"
        bin=$root/build/bin
    fi
    [[ -x $bin/hotpath ]] || fail "$bin has no hotpath"
    bin=$(cd "$bin" && pwd)
    out=${out:-$root/build/${script%.sh}}
    { mkdir -p "$out" && [[ -w $out ]]; } 2>/dev/null || fail "cannot write to the folder $out"
    out=$(cd "$out" && pwd)
    work=$(mktemp -d)
    trap 'rig_close; rm -rf "$work"' EXIT
    trap 'exit 130' INT
    trap 'exit 143' TERM
}

# try_once FOLDER TRADER EXCHANGE RUN_OPTION...: one run of those two programs. It fails if the run
# is incomplete; one that leaves no run.json is fatal.
try_once() {
    local folder=$1 status=0
    ln -sf "$bin/$2" "$work/tick-to-trade"
    ln -sf "$bin/$3" "$work/exchange"
    rm -f "$folder/run.json"
    "$root/examples/run.sh" --bin "$work" --out "$folder" --seconds "$seconds" "${@:4}" >"$work/said" 2>&1 || status=$?
    [[ -s $folder/run.json ]] || fail "a run failed: $(tail -n 3 "$work/said")"
    return "$status"
}

# run_once: likewise for a run whose percentiles are to count. One stall of the host can spoil a
# run, so it gets three tries, and each that fails is said.
run_once() {
    local try
    for try in 1 2 3; do
        try_once "$@" && return
        echo "$script: try $try of ${1#"$out"/} is incomplete: $(jq -r .incomplete "$1/run.json")" >&2
    done
    fail "a run was incomplete three times"
}

# median FOLDER JQ_EXPRESSION: over the runs in that folder.
median() {
    jq -s "map($2) | sort | .[(length - 1) / 2 | floor] * 100 | round / 100" "$1"/round-*/run.json
}
