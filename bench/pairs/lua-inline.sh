# Lua 5.4.7, one source: gcc -O2 -> gcc -O3 -flto. Only inlining and code generation change.
OLD=lua5.4/trixie NEW=lua5.4/trixie
compile() {
  local flags='-O3 -flto'
  [[ $SIDE == */old ]] && flags=-O2
  # shellcheck disable=SC2010,SC2046,SC2086
  gcc $flags -g -fno-pie -no-pie -fno-reorder-blocks-and-partition -DLUA_USE_POSIX '-Dluai_makeseed(L)=1' \
    $(ls src/*.c | grep -v luac.c) -lm -Wl,--emit-relocs -o "$SIDE/bin"
}
workload() { "$@" "$WORKLOADS/mix.lua"; }
