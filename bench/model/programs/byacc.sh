# Berkeley yacc: a parser generator, on its test grammars, some of them wrong.
PACKAGE=byacc/bookworm COMPILER=gcc FLAGS=(-fno-pie -no-pie)
compile() {
  link_c -DYYBTYACC -DHAVE_FCNTL_H -DHAVE_MKSTEMP -DHAVE_VSNPRINTF \
    {btyaccpar,closure,error,graph,lalr,lr0,main,mkpar,mstring,output,reader,symtab,verbose,warshall}.c
}
workload() {
  local grammar
  for grammar in "$SRC"/test/{calc,calc1,calc3,code_calc,grammar,expr.oxout,ok_syntax1,pure_calc,quote_calc4}.y; do
    "$@" -d -v -g "$grammar"
  done
  for grammar in "$SRC"/test/{btyacc_demo,btyacc_calc1,inherit2}.y; do "$@" -B -L -t -r "$grammar"; done
  for grammar in "$SRC"/test/err_syntax{3,12}.y; do "$@" "$grammar" || true; done
}
