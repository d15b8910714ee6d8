# Exuberant Ctags: indexes its own sources, and Python's library.
PACKAGE=exuberant-ctags/bookworm COMPILER=clang
compile() {
  ./configure CC=clang-19 CFLAGS='-w -std=gnu89'
  # shellcheck disable=SC2016,SC2046
  link_c -std=gnu89 -fcommon -DHAVE_CONFIG_H -I. -include stdio.h $(make -s -f source.mak --eval 'list: ; @echo $(SOURCES)' list)
}
workload() {
  "$@" -R --fields=+afiKmnsSz --extra=+fq --c-kinds=+lpx --sort=no "$SRC"
  "$@" -e --language-force=c++ /usr/include/c++/*/bits/stl_{vector,tree,map}.h
  "$@" -x --sort=no /usr/lib/python3*/{argparse,typing}.py
}
