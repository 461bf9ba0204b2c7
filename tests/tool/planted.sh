# shellcheck shell=bash
# Sourced after common.sh: starts and stops the program of planted.c.

hotpath=${bin:?}/hotpath
planted_name=planted-$$

# plant OPTION...: sets planted_pid, once its trouble has begun. It prints to the file planted.
plant() {
    rm -f planted
    rig_start "${on_trader[@]:?}" "$bin/../tests/planted" "$planted_name" "$@" >planted
    planted_pid=${rig_pid:?}
    await grep -q ready planted
}

stop_planted() {
    kill -TERM "$planted_pid"
    rig_wait "$planted_pid"
}

# look FILE ARGUMENT...: runs hotpath with its output there.
look() {
    "$hotpath" "${@:2}" >"$1"
}

# look_in_window LINES COLUMNS FILE ARGUMENT...: likewise, on a terminal of that size.
look_in_window() {
    local command=("$hotpath" "${@:4}")
    env -u NO_COLOR TERM=xterm SHELL="$BASH" \
        script -qec "stty rows $1 cols $2; ${command[*]@Q}" /dev/null </dev/null | tr -d '\r' >"$3"
}

# fits LINES COLUMNS FILE: with the cursor below it, none of it has scrolled away.
fits() {
    sed 's/\x1b\[[0-9]*[A-Za-z]//g' "$3" | fold -w "$2" >wrapped
    (($(wc -l <wrapped) < $1)) || fail "this overflows $1 lines: $(cat wrapped)"
}

# says FILE PATTERN
says() {
    grep -Eq -- "$2" "$1" || fail "nothing matches \"$2\" in: $(cat "$1")"
}
