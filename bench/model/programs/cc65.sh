# cc65: an optimizing C compiler for the 6502, on its samples and library.
PACKAGE=cc65/bookworm COMPILER=clang FLAGS=(-fno-pie -no-pie)
compile() { link_c -Isrc/common -DCC65_INC='"include"' -DGIT_SHA=0 src/{cc65,common}/*.c -lm; }
workload() {
  local file
  for file in "$SRC"/samples/{gunzip65,mandelbrot,nachtm,plasma,sieve,mousedemo}.c "$SRC"/libsrc/common/{_scanf,qsort,strftime}.c; do
    "$@" -t c64 -Oirs -g -T -I "$SRC/include" -o out.s "$file"
  done
}
