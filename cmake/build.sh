#!/usr/bin/env bash
# usage: build.sh FOLDER [CMAKE_OPTION...] [-- TARGET...]
# Configures and builds, showing progress, and the compiler's output only if it fails.
set -euo pipefail

source_dir=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
folder=$1
shift
options=()
while (($#)) && [[ $1 != -- ]]; do
    options+=("$1")
    shift
done
targets=()
(($# > 1)) && targets=(--target "${@:2}")

mkdir -p "$folder"
log=$folder/build.log
printf 'Building in %s ' "${folder#"$PWD"/}"
if { cmake -S "$source_dir" -B "$folder" "${options[@]}" &&
    cmake --build "$folder" --parallel "$(nproc)" "${targets[@]}"; } 2>&1 | tee "$log" | {
    count=0
    while IFS= read -r line; do
        [[ $line == *Building* ]] && ((++count % 4 == 0)) && printf .
    done
    true
}; then
    echo " done"
else
    echo " failed"
    grep -Ev '^\[.*\] (Building|Built|Linking)' "$log" | tail -n 60 >&2
    exit 1
fi
