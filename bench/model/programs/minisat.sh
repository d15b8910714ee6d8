# MiniSat: a satisfiability solver with a simplifier. It exits with 10 or 20 for its two answers.
PACKAGE=minisat2/bookworm COMPILER=gcc FLAGS=(-O3)
compile() {
  link_cxx -std=gnu++98 -fpermissive -I. -D__STDC_{LIMIT,FORMAT}_MACROS minisat/core/Solver.cc minisat/{simp,utils}/*.cc -lz
}
workload() {
  local colours
  for colours in 3 4 5; do
    python3 "$INPUTS/colouring.py" "$colours" >problem.cnf
    "$@" problem.cnf answer || (($? == 10 || $? == 20))
  done
}
