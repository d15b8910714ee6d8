# jq 1.6 -> 1.7.1: a JSON processor in C. clang -O2, lld, PIE. Held out: never tune on it.
OLD=jq/bookworm NEW=jq/trixie
compile() {
  autoreconf -fi
  ./configure --without-oniguruma --disable-shared --disable-docs --disable-valgrind --disable-maintainer-mode \
    CC=clang-19 CFLAGS='-O2 -g -w' LDFLAGS='-fuse-ld=lld -Wl,--emit-relocs'
  make src/builtin.inc src/version.h
  make -j"$JOBS"
  cp jq "$SIDE/bin"
}
workload() { awk -v n=400 -f "$WORKLOADS/orders.awk" | "$@" -c -f "$WORKLOADS/invoice.jq"; }
