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

uproot() {
    kill -TERM "$planted_pid"
    rig_wait "$planted_pid"
}

# look FILE ARGUMENT...: runs hotpath with its output there.
look() {
    "$hotpath" "${@:2}" >"$1"
}

# says FILE PATTERN
says() {
    grep -Eq -- "$2" "$1" || fail "nothing matches \"$2\" in: $(cat "$1")"
}
