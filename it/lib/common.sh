# shellcheck shell=bash
# Shared by the scripts under it/: locations, messages, the cache, packages and the build.

PROJECT_DIR=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd -P)
# shellcheck disable=SC2034 # For the scripts that source this file.
CACHE_DIR=${XDG_CACHE_HOME:-$HOME/.cache}/rdma-shuffle
# Debian keeps these off an ordinary user's PATH, and mkfs.ext4, depmod and ip live there.
PATH=$PATH:/usr/sbin:/sbin

say() { printf '%s: %s\n' "${0##*/}" "$*" >&2; }

die() {
  say "$*"
  exit "${FAILURE_STATUS:-1}"
}

# Prints the comment that opens the calling script.
print_help() { sed -n '2,/^[^#]/s/^# \{0,1\}//p' "$0"; }

# need_value "$@": the option in $1 must be followed by a value.
need_value() { (($# > 1)) || die "$1 needs a value; see --help"; }

in_guest() { [[ ${RDMA_BED:-} == guest ]]; }

has_active_rdma_port() { grep -qs ': ACTIVE$' /sys/class/infiniband/*/ports/*/state; }

# Prints a short digest of standard input, for naming what is cached.
digest() { sha256sum | cut -c1-12; }

# cached DIR COMMAND...: unless DIR exists, calls COMMAND with an empty directory as its last
# argument and renames that to DIR. So DIR is whole or absent, also with concurrent callers.
cached() {
  local dir=$1
  shift
  [[ -d $dir ]] && return
  mkdir -p "${dir%/*}" || die "cannot write to ${dir%/*}; set XDG_CACHE_HOME to another place"
  (
    flock 9
    [[ -d $dir ]] && exit
    rm -rf "$dir.partial"
    mkdir "$dir.partial"
    "$@" "$dir.partial" >&2 9>&-
    mv "$dir.partial" "$dir"
  ) 9>"$dir.lock"
}

# Runs apt-get as root, or fails where that would need a password that nobody can type.
apt_get() {
  local elevate=()
  if ((EUID != 0)); then
    command -v sudo >/dev/null || return
    elevate=(sudo)
    [[ -t 0 ]] || elevate+=(--non-interactive)
  fi
  "${elevate[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get -qq -o DPkg::Lock::Timeout=300 -o Dpkg::Use-Pty=0 "$@" >/dev/null
}

# ensure_packages PACKAGE...: installs the Debian packages that are missing, or lists them.
ensure_packages() {
  local package installed missing=()
  if ! command -v dpkg-query >/dev/null; then
    say "this is not Debian; going on as if the equivalents of these were installed: $*"
    return
  fi
  installed=$(dpkg-query -W -f '${db:Status-Status} ${Package}\n' "$@" 2>/dev/null) || true
  for package; do
    [[ $'\n'$installed$'\n' == *$'\n'"installed $package"$'\n'* ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  in_guest && die "a guest has no network; on the host, run: apt-get install ${missing[*]}"
  say "installing Debian packages: ${missing[*]}"
  apt_get update || true # One unreachable source need not stop the installation.
  apt_get install -y --no-install-recommends "${missing[@]}" ||
    die "cannot install packages; as root, run: apt-get update && apt-get install ${missing[*]}"
}

# A JDK of 17 or later and Maven. Those that were installed by other means count.
ensure_java_tools() {
  local packages=() version
  version=$("${JAVA_HOME:+$JAVA_HOME/bin/}javac" -J-XX:TieredStopAtLevel=1 -version 2>&1) || true
  if ! [[ $version =~ javac\ ([0-9]+) ]] || ((BASH_REMATCH[1] < 17)); then
    [[ -z ${JAVA_HOME:-} ]] || die "JAVA_HOME ($JAVA_HOME) is not a JDK 17 or later; unset it"
    packages+=(default-jdk-headless) # JDK 17 on Debian 12
  fi
  command -v mvn >/dev/null || packages+=(maven)
  ((${#packages[@]} == 0)) || ensure_packages "${packages[@]}"
}

ensure_build_tools() {
  ensure_java_tools
  ensure_packages gcc libc6-dev make libibverbs-dev librdmacm-dev ibverbs-providers
}

# With this, the build adds the native library for the other of x86-64 and aarch64 to the jar.
ensure_cross_compiler() {
  if [[ $(uname -m) == aarch64 ]]; then
    ensure_packages gcc-x86-64-linux-gnu libc6-dev-amd64-cross
  else
    ensure_packages gcc-aarch64-linux-gnu libc6-dev-arm64-cross
  fi
}

# build_jars [MAVEN_ARGUMENT...]: builds every module and its tests, and runs none of them. Arguments
# must end with a phase.
# shellcheck disable=SC2120
build_jars() {
  ensure_build_tools
  say "building the jars"
  (cd "$PROJECT_DIR" && mvn -B -q -Dstyle.color=never -DskipTests "${@:-package}") >&2 ||
    die "the build failed"
}

# pom_value ELEMENT: prints the first value of that element in the root pom.
pom_value() { sed -n "/<$1>/{s:.*<$1>\(.*\)</$1>.*:\1:p;q}" "$PROJECT_DIR/pom.xml"; }

# Prints the path of the plugin's jar, which must have been built.
plugin_jar() {
  local jar
  jar=$PROJECT_DIR/plugin/target/rdma-shuffle-$(pom_value version).jar
  [[ -f $jar ]] || die "$jar is missing; run: mvn -DskipTests package"
  echo "$jar"
}
