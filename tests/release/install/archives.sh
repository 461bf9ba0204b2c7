#!/usr/bin/env bash
# Each archive keeps to its prefix, and links whole into a shared object that then works.
# shellcheck source=tests/release/install/common.sh
source "$(dirname "$0")/common.sh"
install_build "$built"

hooks='(m|c|re|v|pv)alloc|reallocarray|aligned_alloc|(posix_)?memalign|free|_Z(n[wa]m|d[la]Pv).*'
echo 'int run_user(void); int main(void) { return run_user(); }' >main.c

for name in hotpath "${optional[@]}"; do
    module=hotpath-$name allowed='hp_.*|DW\.ref\..*'
    module=${module%-hotpath}
    archive=$lib/lib${module/-/_}.a
    [[ $name != guard ]] || allowed+="|$hooks"
    nm --defined-only -gj "$archive" >symbols
    grep -q '^hp_' symbols || fail "$archive defines nothing"
    ! grep -Evx "$allowed" symbols || fail "$archive defines those"

    read -ra flags < <(pkg-config --cflags --libs "$module")
    quietly cc -shared -fPIC -Dmain=run_user "-DWITH_${name^^}" "$root/tests/release/install/user.c" -Wl,-z,defs,-z,text \
        -Wl,--whole-archive "$archive" -Wl,--no-whole-archive "${flags[@]}" -o "libuser_$name.so"
    quietly cc main.c "./libuser_$name.so" -o "with_$name"
    quietly "./with_$name"
done
