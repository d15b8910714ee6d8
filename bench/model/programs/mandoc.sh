# mandoc: formats manual pages for the terminal, the web and print, and checks them.
PACKAGE=mdocml/bookworm COMPILER=gcc
compile() {
  echo 'CC=gcc CFLAGS=-w' >configure.local
  ./configure
  # shellcheck disable=SC2016,SC2046
  link_c $(make -s --eval 'list: ; @echo $(patsubst %.o,%.c,$(MAIN_OBJS) $(LIBMANDOC_OBJS) $(MANDOC_COBJS))' list) -lz
}
workload() {
  local format pages=("$SRC"/*.[13578] "$SRC"/regress/{man/[A-Z]*,tbl/*,eqn/*}/*.in)
  for format in utf8 html; do "$@" -T "$format" "${pages[@]}"; done
  for format in markdown man pdf; do "$@" -T "$format" "$SRC"/{mandoc.1,mandoc.3}; done
  "$@" -T lint "${pages[@]}" || true
}
