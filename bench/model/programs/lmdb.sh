# LMDB: a B-tree store, under a mix of transactions.
PACKAGE=lmdb/bookworm COMPILER=clang FLAGS=(-O3)
compile() { link_c -fno-exceptions -Ilibraries/liblmdb libraries/liblmdb/{mdb,midl}.c "$INPUTS/lmdb_driver.cc" -pthread; }
workload() {
  mkdir store backup
  "$@" store backup
}
