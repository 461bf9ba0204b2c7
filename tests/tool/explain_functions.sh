#!/usr/bin/env bash
# explain names the function of a program that has gone, and only from the build that ran.
# shellcheck source=tests/support/common.sh
source "$(dirname "$0")/../support/common.sh"
need_root "sampling where a thread sleeps"
built=$bin/../tests
explain=("$bin/hotpath" explain . --threshold-us 400)

# names REMAINDER CAUSE FUNCTION: of those requests, all with that cause but one in ten are in that
# function. The host may take the CPU from any of them, so only a third need have the cause.
names() {
    holds out.json "[.slow[] | select((.id | tonumber) % 100 == $1 and .cause == \"$2\")] |
        length >= 7 and (map(select(.function == \"$3\")) | length) >= 0.9 * length" 2>&1 | cut -c -2000
}

mkdir named && cd named
cp "$built/served" program
./program 2000
"${explain[@]}" --json >out.json
names 10 on_cpu "pricing::Model::reprice(int)"
names 30 on_cpu "watch_the_clock()"
names 50 blocked "wait_for_risk()"
names 70 page_fault "touch_fresh_memory(char*)"
line=$(grep -n 'the sleep$' "$root/tests/tool/served.cpp" | cut -d: -f1)
holds out.json "first(.slow[] | select(.cause == \"blocked\" and .function)) | .line == $line and
    (.file | endswith(\"served.cpp\")) and (.stack | map(.function) | index(\"usleep\") < index(\"main\"))"
"${explain[@]}" | grep -F "wait_for_risk() (served.cpp:$line)" || fail "the table lacks the function"
"$bin/hotpath" report . --html page.html >/dev/null
grep -A 200 "Where the slow requests were held" page.html | grep -E '<title>(wait_for_risk|touch_fresh_memory)' ||
    fail "the page has no flame graph"

echo "a rebuilt program is refused, and so is one that is gone; the causes stand"
cp "$built/served_again" program
refuses 1 "program: it has been rebuilt since the run" "${explain[@]}" --json
holds stdout '.causes.blocked > 0 and (.slow | all(has("function") | not)) and (.warnings | any(test("rebuilt")))'
"$bin/hotpath" report . --html page.html >/dev/null
grep -q "has been rebuilt" page.html || fail "the page does not say why it has no names"
rm program
refuses 1 "program: No such file" "${explain[@]}"

echo "without a build id, the file's time tells"
mkdir ../unmarked && cd ../unmarked
cp "$built/served_unmarked" program
./program 300
"${explain[@]}" | grep -F "wait_for_risk()" || fail "a program without a build id has no names"
touch -d '1 hour' program
refuses 1 "rebuilt" "${explain[@]}"

echo "stacks are off unless asked for; and in a time namespace a sleep is still a sleep"
mkdir ../shifted && cd ../shifted
unshare --time --monotonic 86400 --boottime 1000 --fork "$built/served" 1000 plain
"${explain[@]}" --json >out.json
holds out.json '(.slow | all(has("function") | not)) and .recorded.stacks == false and
    ([.slow[] | select((.id | tonumber) % 100 == 50 and .cause == "blocked")] | length >= 8)'

if (($(cat /proc/sys/kernel/perf_event_paranoid) <= 2)); then
    echo "an ordinary user gets the names too"
    mkdir -m 777 ../ordinary && cd ../ordinary
    chmod a+x "$work"
    cp "$built/served" program
    setpriv --reuid 65534 --regid 65534 --clear-groups ./program 2000
    "${explain[@]}" --json >out.json
    names 10 on_cpu "pricing::Model::reprice(int)"
    names 70 page_fault "touch_fresh_memory(char*)"
fi
