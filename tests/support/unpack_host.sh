#!/usr/bin/env bash
# unpack_host.sh DIR tuned|untuned: makes a saved host of two sockets from the lists in golden/.
# A line is a path, with braces as in the shell, and the file's first line. Indented lines follow it.
set -euo pipefail
golden=$(cd "$(dirname "$0")/../release/golden" && pwd)
mkdir -p "$1"
cd "$1"

paths=()
while IFS= read -r line; do
    case $line in
    '' | '#'*) continue ;;
    '    '*) text=${line:4} ;;
    *)
        read -r pattern text <<<"$line"
        eval "paths=($pattern)"
        mkdir -p "${paths[@]%/*}"
        for path in "${paths[@]}"; do
            : >"$path"
        done
        ;;
    esac
    for path in "${paths[@]}"; do
        printf '%b\n' "$text" >>"$path"
    done
done < <(cat "$golden/host.v1" "$golden/host-$2.v1" "$golden/host-driver.v1")
