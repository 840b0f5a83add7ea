# shellcheck shell=bash
# Makes and caches what a guest boots from. Nothing is installed into the host's own boot.

GUEST_PACKAGES=(qemu-system-x86 busybox-static ibverbs-providers ibverbs-utils rdmacm-utils
  perftest iproute2 nftables socat procps kmod cpio xz-utils e2fsprogs)
# Every boot needs these. Others, such as sch_netem and nf_tables, load on demand.
BOOT_MODULES=(virtio_pci virtio_blk virtio_net 9pnet_virtio 9p crc32c_generic ext4 overlay dummy
  crc32_generic rdma_rxe rdma_ucm)
KERNEL_DIR=$CACHE_DIR/kernel${RDMA_BED_KERNEL:+-$RDMA_BED_KERNEL}

# Sets INITRAMFS and ACCELERATOR.
# shellcheck disable=SC2034
prepare_guest() {
  local image
  [[ $(uname -m) == x86_64 ]] || die "the Soft-RoCE guest needs an x86-64 host"
  ensure_packages "${GUEST_PACKAGES[@]}"
  cached "$KERNEL_DIR" unpack_kernel
  image=$KERNEL_DIR/initramfs-$(cat "$PROJECT_DIR/it/guest/init" - <<<"${BOOT_MODULES[*]}" | digest)
  cached "$image" pack_initramfs
  INITRAMFS=$image/initramfs
  ACCELERATOR=tcg
  if [[ -w /dev/kvm ]]; then
    cached "$CACHE_DIR/accelerator-$(uname -nrv | digest)" probe_kvm
    ACCELERATOR=$(<"$CACHE_DIR/accelerator-$(uname -nrv | digest)/name")
  fi
}

# Downloads Debian 12's 6.12 kernel, or a later release's own, into the current directory.
download_kernel() {
  local meta package
  for meta in "${RDMA_BED_KERNEL:-linux-image-6.12-amd64}" linux-image-amd64; do
    package=$(apt-cache depends "$meta" 2>/dev/null | awk '/Depends: linux-image-/ {print $2}') ||
      continue
    [[ -n $package ]] || continue
    say "downloading the guest's kernel, $package"
    apt-get -qq -o APT::Sandbox::User="$(id -un)" download "$package"
    return
  done
  return 1
}

unpack_kernel() {
  cd "$1" || return
  download_kernel || { apt_get update || true; download_kernel; } ||
    die "cannot download Debian's linux-image-6.12-amd64; as root, run: apt-get update"
  dpkg -x ./*.deb .
  rm ./*.deb
  [[ -d lib/modules ]] || ln -s usr/lib lib
  mv boot/vmlinuz-* vmlinuz
  depmod -b . "$(ls lib/modules)"
}

pack_initramfs() {
  local root=$1/root module name
  mkdir -p "$root"/{bin,modules}
  cp /bin/busybox "$root/bin/"
  cp "$PROJECT_DIR/it/guest/init" "$root/"
  # Decompressed here, since that is slow under emulation.
  modprobe -C /dev/null -d "$KERNEL_DIR" -S "$(ls "$KERNEL_DIR/lib/modules")" --show-depends \
    -a "${BOOT_MODULES[@]}" | sed -n 's/^insmod \(.*[^ ]\) *$/\1/p' | awk '!seen[$0]++' |
    while read -r module; do
      name=$(basename "$module" .xz)
      xz -dcf "$module" >"$root/modules/$name"
      echo "$name" >>"$root/modules/order"
    done
  (cd "$root" && find . | cpio --quiet -o -H newc -R 0:0) >"$1/initramfs"
  rm -r "$root"
}

# qemu_command ACCELERATOR KERNEL_ARGUMENTS: sets QEMU to what every boot has in common.
qemu_command() {
  # The kernel kills QEMU when its parent dies, so not even SIGKILL leaves a guest behind.
  QEMU=(setpriv --pdeathsig KILL qemu-system-x86_64 -nodefaults -no-user-config -display none
    -no-reboot -kernel "$KERNEL_DIR/vmlinuz" -initrd "$INITRAMFS"
    -append "console=ttyS0 quiet panic=-1 mitigations=off init_on_alloc=0 $2")
  if [[ $1 == kvm ]]; then
    QEMU+=(-accel kvm -cpu host)
  else
    # With ERMS, memcpy becomes "rep movsb", which is emulated one byte at a time.
    QEMU+=(-accel "tcg,thread=multi,tb-size=2048" -cpu "max,-erms")
  fi
}

# Some machines have a /dev/kvm on which no guest runs, so only a real boot decides.
probe_kvm() {
  say "checking whether a guest boots on KVM"
  qemu_command kvm bed_probe=1
  timeout --foreground -s KILL 10 "${QEMU[@]}" -m 512M -smp 2 -serial stdio \
    </dev/null >"$1/console" 2>&1 || true
  if grep -q 'probe: booted' "$1/console"; then echo kvm; else echo tcg; fi >"$1/name"
}
