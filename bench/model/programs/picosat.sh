# PicoSAT: a satisfiability solver that can prove its answers. It exits with 10 or 20 for the two of them.
PACKAGE=picosat/bookworm COMPILER=clang
compile() {
  defines PICOSAT_{CC,CFLAGS,VERSION}='""' >config.h
  link_c -DTRACE -DNDEBUG picosat.c app.c main.c version.c
}
workload() {
  local colours
  for colours in 3 4 5; do
    python3 "$INPUTS/colouring.py" "$colours" >problem.cnf
    "$@" -v -c core -T trace problem.cnf || (($? == 10 || $? == 20))
  done
}
