# shellcheck shell=bash
# Makes and caches what a guest boots from. Nothing is installed into the host's own boot.

GUEST_PACKAGES=(qemu-system-x86 busybox-static ibverbs-providers ibverbs-utils rdmacm-utils
  perftest iproute2 nftables socat procps kmod cpio xz-utils e2fsprogs xfsprogs)
# Every boot needs these. Others, such as sch_netem and nf_tables, load on demand.
BOOT_MODULES=(virtio_pci virtio_blk virtio_net 9pnet_virtio 9p crc32c_generic ext4 overlay dummy
  crc32_generic rdma_rxe rdma_ucm)
# Newer kernels have these built in, under other names.
OPTIONAL_MODULES='crc32c?_generic'
# The Soft-RoCE of this suite's kernel pages on demand, which that of 6.12 cannot.
PAGING_SUITE=trixie-backports

# prepare_guest FLAVOUR PAGING: sets MACHINE, SYSTEM_DIR, KERNEL_DIR, INITRAMFS and ACCELERATOR.
# FLAVOUR is that of Debian's kernel: amd64, arm64 or arm64-16k. PAGING is true or false.
# shellcheck disable=SC2034
prepare_guest() {
  local image suffix=''
  [[ $(uname -m) == x86_64 ]] || die "the Soft-RoCE guest needs an x86-64 host"
  ensure_packages "${GUEST_PACKAGES[@]}"
  MACHINE=${1%-*} SYSTEM_DIR=''
  if [[ $MACHINE == arm64 ]]; then
    suffix=-$1
    prepare_arm_system
  fi
  if $2; then
    KERNEL_DIR=$CACHE_DIR/kernel$suffix-$PAGING_SUITE
    cached "$KERNEL_DIR" unpack_kernel download_paging_kernel "$1"
  else
    KERNEL_DIR=$CACHE_DIR/kernel$suffix${RDMA_BED_KERNEL:+-$RDMA_BED_KERNEL}
    cached "$KERNEL_DIR" unpack_kernel download_kernel "$1"
  fi
  image=$KERNEL_DIR/initramfs-$(cat "$PROJECT_DIR/it/guest/init" - <<<"${BOOT_MODULES[*]}" | digest)
  cached "$image" pack_initramfs
  INITRAMFS=$image/initramfs
  ACCELERATOR=tcg
  if [[ $MACHINE == amd64 && -w /dev/kvm ]]; then
    cached "$CACHE_DIR/accelerator-$(uname -nrv | digest)" probe_kvm
    ACCELERATOR=$(<"$CACHE_DIR/accelerator-$(uname -nrv | digest)/name")
  fi
}

# use_own_apt ARCHITECTURE [SUITE]: sets APT to options that give apt sources, lists and a cache of
# its own under ./apt, so the host's stay as they are. The mirrors are the host's, and so are the
# suites unless one is named.
use_own_apt() {
  local source sources state=$PWD/apt keys=/usr/share/keyrings/debian-archive-keyring.gpg
  APT=(-o "Dir::Etc::SourceList=$state/sources.list" -o "Dir::Etc::SourceParts=$state/none"
    -o "Dir::State::lists=$state/lists" -o Dir::State::status=/dev/null
    -o "Dir::Cache=$state/cache" -o "APT::Sandbox::User=$(id -un)" -o "APT::Architecture=$1")
  # shellcheck disable=SC2016 # The fields are apt's.
  if (($# > 1)); then
    sources=$(apt-get indextargets --format '$(REPO_URI) '"$2" 'Label: Debian' | sed -n 1p)
  else
    sources=$(apt-get indextargets --format '$(REPO_URI) $(RELEASE)' 'Origin: Debian' | sort -u)
  fi
  [[ -n $sources ]] || return
  mkdir -p "$state"/{none,lists/partial,cache/archives/partial}
  while read -r source; do echo "deb [arch=$1 signed-by=$keys] $source main"; done \
    <<<"$sources" >"$state/sources.list"
  apt-get -qq "${APT[@]}" update
}

# download_or_die WHAT COMMAND...: a fresh host has no lists, so a failure is tried again with them.
download_or_die() {
  "${@:2}" || { apt_get update || true; "${@:2}"; } ||
    die "cannot download $1 from Debian's mirror; as root, run: apt-get update"
}

# download_image PACKAGE...: downloads the kernel behind the first of these that apt knows, into the
# current directory.
download_image() {
  local meta image parts
  for meta; do
    image=$(apt-cache "${APT[@]}" depends "$meta" 2>/dev/null |
      awk '/Depends: linux-image-/ {print $2}') || continue
    [[ -n $image ]] || continue
    # The image may be no more than a name for these three.
    mapfile -t parts < <(apt-cache "${APT[@]}" depends "$image" |
      awk '/Depends: linux-(base|binary|modules)-/ {print $2}')
    say "downloading the guest's kernel, $image"
    apt-get -qq "${APT[@]}" download "$image" "${parts[@]}"
    return
  done
  return 1
}

# download_kernel FLAVOUR: Debian 12's 6.12 kernel, or a later release's own.
download_kernel() {
  APT=(-o "APT::Sandbox::User=$(id -un)")
  [[ $MACHINE == amd64 ]] || use_own_apt "$MACHINE" || return
  download_image "${RDMA_BED_KERNEL:-linux-image-6.12-$1}" "linux-image-$1"
}

download_paging_kernel() { use_own_apt "$MACHINE" $PAGING_SUITE && download_image "linux-image-$1"; }

# unpack_kernel DOWNLOAD FLAVOUR DIRECTORY
unpack_kernel() {
  local package
  cd "$3" || return
  download_or_die "the guest's kernel" "$1" "$2"
  rm -rf apt
  for package in ./*.deb; do dpkg -x "$package" .; done
  rm ./*.deb
  [[ -d lib/modules ]] || ln -s usr/lib lib
  mv "$(find . -type f -name 'vmlinuz*' -print -quit)" vmlinuz
  depmod -b . "$(ls lib/modules)"
}

pack_initramfs() {
  local root=$1/root module name modules=()
  local modprobe=(modprobe -C /dev/null -d "$KERNEL_DIR" -S "$(ls "$KERNEL_DIR/lib/modules")"
    --show-depends)
  for module in "${BOOT_MODULES[@]}"; do
    [[ $module =~ ^$OPTIONAL_MODULES$ ]] && ! "${modprobe[@]}" "$module" &>/dev/null ||
      modules+=("$module")
  done
  mkdir -p "$root"/{bin,modules}
  cp "$SYSTEM_DIR/bin/busybox" "$root/bin/"
  cp "$PROJECT_DIR/it/guest/init" "$root/"
  # Decompressed here, since that is slow under emulation.
  "${modprobe[@]}" -a "${modules[@]}" | sed -n 's/^insmod \(.*[^ ]\) *$/\1/p' | awk '!seen[$0]++' |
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
  local machine console=ttyS0 emulator=tcg,thread=multi,tb-size=2048
  if [[ $MACHINE == arm64 ]]; then
    # A server's core. "max" has pointer authentication and SVE, which are slow to emulate.
    machine=(qemu-system-aarch64 -machine "virt,gic-version=3" -accel "$emulator" -cpu neoverse-n1)
    console=ttyAMA0
  elif [[ $1 == kvm ]]; then
    machine=(qemu-system-x86_64 -accel kvm -cpu host)
  else
    # With ERMS, memcpy becomes "rep movsb", which is emulated one byte at a time.
    machine=(qemu-system-x86_64 -accel "$emulator" -cpu "max,-erms")
  fi
  # The kernel kills QEMU when its parent dies, so not even SIGKILL leaves a guest behind.
  QEMU=(setpriv --pdeathsig KILL "${machine[@]}" -nodefaults -no-user-config -display none
    -no-reboot -kernel "$KERNEL_DIR/vmlinuz" -initrd "$INITRAMFS"
    -append "console=$console quiet oops=panic panic=-1 mitigations=off init_on_alloc=0 $2")
}

# Some machines have a /dev/kvm on which no guest runs, so only a real boot decides.
probe_kvm() {
  say "checking whether a guest boots on KVM"
  qemu_command kvm bed_probe=1
  timeout --foreground -s KILL 10 "${QEMU[@]}" -m 512M -smp 2 -serial stdio \
    </dev/null >"$1/console" 2>&1 || true
  if grep -q 'probe: booted' "$1/console"; then echo kvm; else echo tcg; fi >"$1/name"
}
