# Pasmo: a macro assembler for the Z80, on its examples.
PACKAGE=pasmo/bookworm COMPILER=gcc FLAGS=(-fno-pie -no-pie)
compile() { link_cxx -std=gnu++98 -DVERSION='"0"' ./*.cpp; }
workload() {
  local example
  for example in all undoc macro rept local if defb jumptable showfcb; do "$@" -d -I "$SRC" "$SRC/$example.asm" out symbols; done
  for example in --tapbas --tzx --hex; do "$@" "$example" "$SRC/hellospec.asm" out; done
  "$@" "$SRC/bad.asm" out || true
}
