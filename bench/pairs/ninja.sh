# Ninja 1.11 -> 1.12: a C++ build tool, planning a dry run. g++ -O2, PIE. Held out: never tune on it.
OLD=ninja-build/bookworm NEW=ninja-build/trixie
compile() {
  local file sources=()
  for file in src/*.cc; do
    case $file in
      *test.cc | *_bench.cc | *.in.cc | *win32.cc | */browse.cc) ;;
      *) sources+=("$file") ;;
    esac
  done
  "${CROSS}g++" -O2 -g -DNDEBUG -w -fPIE -pie -fno-reorder-blocks-and-partition "${sources[@]}" -Wl,--emit-relocs -o "$SIDE/bin"
}
prepare() {
  mkdir -p "$DIR/project"
  awk -v libraries=150 -f "$WORKLOADS/manifest.awk" >"$DIR/project/build.ninja"
}
# Ninja orders ready commands by their address in memory, hence the sort.
workload() { (cd "$DIR/project" && NINJA_STATUS='[%t] ' "$@" -n -v -j1) | LC_ALL=C sort; }
