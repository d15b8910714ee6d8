# What the trial pairs share: Lua 5.4.7 as the new release, gcc -O2, not PIE, and a workload that every Lua 5 can run.
NEW=lua5.4/trixie

# compile_lua [FLAG]...
# shellcheck disable=SC2120
compile_lua() {
  local file sources=()
  for file in src/*.c; do
    [[ $file == src/luac.c || $file == src/print.c ]] || sources+=("$file")
  done
  gcc -O2 -g -fno-pie -no-pie -fno-reorder-blocks-and-partition -DLUA_USE_POSIX '-Dluai_makeseed(L)=1' "$@" \
    "${sources[@]}" -lm -Wl,--emit-relocs -o lua
}
compile() {
  compile_lua
  cp lua "$SIDE/bin"
}
workload() { "$@" "$WORKLOADS/portable.lua"; }
