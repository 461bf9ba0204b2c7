#!/usr/bin/env bash
# Installs what the tests need, builds them, and runs them.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

usage() {
    cat <<'END'
usage: tests/run.sh [--unit | --label LABEL]

Without options: every test, and then the C suites again with clang, ASan/UBSan and TSan.
As root none may be skipped, except those that need ../shared where it is absent.

  --unit          only the core's unit tests, with only the core's packages
  --label LABEL   only the tests with this ctest label
END
}

passed=0 failed=0 skipped=0

# run_tests FOLDER LABELS: runs them, and adds to the totals.
run_tests() {
    local log=$1/ctest.log status=0
    ctest --test-dir "$1" --label-regex "^($2)\$" --no-tests=error --output-on-failure --parallel 2 |
        tee "$log" | grep -v '^ *Start ' || status=$?
    passed=$((passed + $(grep -c ' Test *#.* Passed ' "$log" || true)))
    skipped=$((skipped + $(grep -c ' Test *#.*\*Skipped ' "$log" || true)))
    grep -h '^skipping: ' "$1/Testing/Temporary/LastTest.log" | sort | uniq -c || true
    if ((status)); then
        status=$(grep ' Test *#' "$log" | grep -Evc ' Passed |\*Skipped ' || true)
        failed=$((failed + (status ? status : 1)))
    fi
}

build() {
    local folder=$1 compiler=$2
    shift 2
    cmake/build.sh "$folder" -DCMAKE_C_COMPILER="$compiler" -DHOTPATH_TESTS=ON -DHOTPATH_WERROR=ON "$@"
}

everything=(-DHOTPATH_EXAMPLES=ON -DHOTPATH_XDP=ON -DHOTPATH_DPDK=ON -DHOTPATH_PCAP=ON -DHOTPATH_SECCOMP=ON
    -DHOTPATH_GUARD=ON)
build_everything() {
    cmake/install-packages.sh core unit example xdp dpdk guard flame tests checkers hosts peers toolchains
    build build/gcc gcc "${everything[@]}"
}

((EUID != 0)) || export HOTPATH_NO_SKIP=1
case "$#:${1:-}" in
0:)
    build_everything
    run_tests build/gcc '.*'
    build build/clang clang -DCMAKE_CXX_COMPILER=clang++ "${everything[@]}"
    run_tests build/clang 'unit|example|fuzz'
    build build/asan gcc "${everything[@]}" -DHOTPATH_SANITIZE=address,undefined \
        -- {unit,example,ports,model}_tests
    run_tests build/asan 'unit|example|ports|properties'
    build build/tsan gcc -DHOTPATH_PROGRAMS=OFF -DHOTPATH_SANITIZE=thread -- unit_tests
    run_tests build/tsan unit
    ;;
1:--unit)
    cmake/install-packages.sh core unit
    build build/unit gcc -DHOTPATH_PROGRAMS=OFF -- unit_tests
    run_tests build/unit unit
    ;;
2:--label)
    build_everything
    run_tests build/gcc "$2"
    ;;
1:-h | 1:--help) usage && exit 0 ;;
*) usage >&2 && exit 2 ;;
esac

echo "$passed passed, $failed failed, $skipped skipped"
((failed == 0))
