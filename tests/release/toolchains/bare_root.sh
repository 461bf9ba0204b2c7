#!/usr/bin/env bash
# dpkg installs both packages in a Debian that has only what they depend on, and hotpath-run trades there.
# shellcheck source=tests/release/install/common.sh
source "$(dirname "$0")/../install/common.sh"
need_root "a bare root"
command -v mmdebstrap >/dev/null || skip "a bare root needs mmdebstrap"

quietly cpack --config "$built/CPackConfig.cmake" -B "$work/packages" -D CPACK_DEBIAN_COMPRESSION_TYPE=zstd
depends=$(for package in packages/*.deb; do dpkg-deb --field "$package" Depends; done | sed -E 's/ *(\([^)]*\)|\|[^,]*)//g' | paste -sd,)

# The root is in memory, in a mount namespace that ends with the test. It uses this host's Debian archive.
rig_hold unshare --mount || fail "no mount namespace"
within=(nsenter --target "$rig_pid" --mount env --chdir "$work")
# shellcheck source=/dev/null
release=$(source /etc/os-release && echo "$VERSION_CODENAME")
# shellcheck disable=SC2016
apt-get indextargets --format 'deb $(REPO_URI) $(RELEASE) main' 'Origin: Debian' | sort -u >sources.list
chmod a+rx "$work"
mkdir bare
"${within[@]}" mount -t tmpfs none bare
quietly "${within[@]}" mmdebstrap --variant=essential --include="$depends" "$release" bare sources.list

# Not chroot, in which the kernel refuses some namespaces.
"${within[@]}" sh -ec 'cp packages/*.deb bare/tmp; mkdir bare/host bare/results
    mount --rbind /dev bare/dev; mount --rbind /proc bare/proc; mount --rbind /sys bare/sys
    mkdir out; mount --bind out bare/results
    cd bare; pivot_root . host'
inside=(nsenter --target "$rig_pid" --mount env -i --chdir /results PATH=/usr/bin:/usr/sbin)
! "${inside[@]}" sh -c 'command -v gcc || command -v cmake || command -v jq' || fail "the root is not bare"
quietly "${inside[@]}" sh -c 'dpkg --install /tmp/*.deb'
for port in socket xdp; do
    quietly "${inside[@]}" hotpath-run --port $port --out $port "${short_run[@]}"
    traded "out/$port" $port
done
