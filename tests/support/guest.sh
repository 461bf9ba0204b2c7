# shellcheck shell=bash
# Sourced after common.sh: boots Debian's cloud kernel in QEMU, with no network, to run a script.

kernel_dir=$(dirname "${bin:?}")/guest-kernel

fetch_kernel() {
    local package
    package=$(apt-cache depends linux-image-cloud-amd64 | sed -n 's/.*Depends: \(linux-image-.*\)/\1/p')
    [[ $package ]] && apt-get -qq download "$package" 2>/dev/null && dpkg -x "$package"_*.deb unpacked
}

need_kernel() {
    [[ $(uname -m) == x86_64 ]] || skip "the guests are x86-64"
    [[ -f $kernel_dir/vmlinuz ]] && return
    fetch_kernel || { apt-get -qq update && fetch_kernel; } || fail "cannot download Debian's cloud kernel"
    mkdir -p "$kernel_dir"
    find unpacked -regextype egrep -regex '.*/(virtio(_ring|_pci.*|_net)?|(net_)?failover|veth|8021q|garp|mrp|stp|llc)\.ko' \
        -exec cp {} "$kernel_dir" \;
    cp unpacked/boot/vmlinuz-* "$kernel_dir/vmlinuz"
}

# carry PROGRAM...: puts programs, and the libraries they need, into the guest.
carry() {
    local program library
    mkdir -p image/opt
    for program in "$@"; do
        cp "$program" image/opt
        for library in $(ldd "$program" 2>/dev/null | grep -o '/[^ ]*'); do
            cp --parents --dereference "$library" image
        done
    done
}

# boot KERNEL_OPTIONS QEMU_OPTION... <SCRIPT: fails unless the script succeeds in the guest.
boot() {
    mkdir -p image/{bin,dev,modules,proc,sys,tmp}
    cp "$(command -v busybox)" image/bin
    cp "$kernel_dir"/*.ko image/modules
    cat >image/script
    cat >image/init <<'END'
#!/bin/busybox sh
/bin/busybox --install -s /bin
export PATH=/opt:/bin HOTPATH_NO_SKIP=1
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t cgroup2 cgroup2 /sys/fs/cgroup
mount -t devtmpfs devtmpfs /dev
mkdir /dev/shm
mount -t tmpfs tmpfs /dev/shm
for pass in 1 2 3; do
    for module in /modules/*.ko; do insmod $module 2>/dev/null; done
done
ip link set lo up
sh -e /script && echo "the guest succeeded"
poweroff -f
END
    chmod +x image/init
    (cd image && find . | cpio --quiet -o -H newc -R 0:0) >image.cpio
    timeout 400 qemu-system-x86_64 -accel tcg -cpu max -nic none -display none -serial stdio -monitor none \
        -no-reboot -kernel "$kernel_dir/vmlinuz" -initrd image.cpio \
        -append "console=ttyS0 quiet panic=-1 mitigations=off $1" "${@:2}" </dev/null | tr -d '\r' | tee console
    grep -q '^the guest succeeded' console || fail "the guest did not succeed"
}

# node NUMBER CPUS MEGABYTES: prints QEMU's options for one; either of the last two may be empty.
node() {
    [[ ! $3 ]] || printf '%s\n' -object "memory-backend-ram,id=m$1,size=$3M"
    printf '%s\n' -numa "node,nodeid=$1${2:+,cpus=$2}${3:+,memdev=m$1}"
}
