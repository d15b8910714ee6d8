# shellcheck shell=bash disable=SC2034
# Where the corpus lives and how a pair is loaded and fetched. Shared by `build` and `judge`.
HERE=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
CORPUS=${CORPUS:-/var/tmp/corpus}
LLVM=${LLVM:-22}
BOLT=/usr/lib/llvm-$LLVM/bin/llvm-bolt
# shellcheck source=measure.sh
source "$HERE/measure.sh"

# load_pair NAME|RECIPE.sh: defines OLD, NEW, compile and workload; sets PAIR, DIR and WORKLOADS.
# A recipe may also define fetch; prepare; smoke, a brief run that stands for the new release's tests; and SAME_NEW_AS, to
# share the new side of another pair.
load_pair() {
  local recipe=$1
  [[ -f $recipe ]] || recipe=$HERE/pairs/$1.sh
  [[ -f $recipe ]] || die "no pair named $1"
  PAIR=$(basename "$recipe" .sh)
  DIR=$CORPUS/$PAIR
  WORKLOADS=$(cd "$(dirname "$recipe")/../workloads" && pwd)
  SAME_NEW_AS='' CROSS='' CLANG_TARGET='' EMULATOR=() BOLT_RUNTIME=()
  # shellcheck disable=SC2317
  fetch() { unpack_source "$1" "$SIDE/src"; }
  # shellcheck disable=SC2317
  prepare() { :; }
  unset -f smoke
  # shellcheck source=/dev/null
  source "$recipe"
}

# unpack_source PACKAGE/SUITE DIR: the upstream tarball of a Debian source package.
unpack_source() {
  local apt=$CORPUS/.apt mirror suite download tarball
  local opts=(-qq -oDir::Etc::SourceList="$apt/sources.list" -oDir::Etc::SourceParts="$apt/none"
    -oDir::State::Lists="$apt/lists" -oDir::Cache::pkgcache= -oDir::Cache::srcpkgcache=)
  if [[ ! -f $apt/ready ]]; then
    mkdir -p "$apt/lists/partial" "$apt/none"
    # shellcheck disable=SC2016
    mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | head -n 1)
    [[ $mirror ]] || die "no Debian mirror is configured; run apt-get update"
    for suite in bullseye bookworm trixie; do
      echo "deb-src [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror $suite main"
    done >"$apt/sources.list"
    apt-get "${opts[@]}" update && touch "$apt/ready"
  fi
  download=$apt/${1/\//@}
  mkdir -p "$download" "$2"
  # Only the upstream tarball is needed, so a mirror that lacks the packaging files will do.
  (cd "$download" && apt-get "${opts[@]}" source --download-only "$1") || true
  tarball=$(find "$download" -name '*.orig.tar.*' ! -name '*.asc')
  [[ $tarball ]] || die "cannot download $1"
  tar -xf "$tarball" -C "$2" --strip-components=1 --no-same-owner
}
