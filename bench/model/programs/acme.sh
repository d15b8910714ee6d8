# ACME: a macro assembler for the 6502, on its examples.
PACKAGE=acme/bookworm COMPILER=gcc FLAGS=(-flto)
compile() { link_c src/[a-z]*.c -lm; }
workload() {
  local example
  cp -r "$SRC"/examples/* .
  for example in c64doubledabble c64misc macedit trigono; do
    ACME=$SRC/ACME_Lib "$@" -v2 -f cbm -o out -r report -l symbols "$example.a"
  done
  ACME=$SRC/ACME_Lib "$@" -DSYSTEM=64 -f cbm -o out --vicelabels labels ddrv.a
}
