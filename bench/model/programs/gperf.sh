# gperf: generates perfect hash functions for the keywords of several languages.
PACKAGE=gperf/bookworm COMPILER=gcc FLAGS=(-fno-pie -no-pie)
compile() {
  defines HAVE_DYNAMIC_ARRAY >config.h
  link_cxx -std=gnu++98 -I. -Ilib src/*.cc lib/*.cc -x c lib/getopt{,1}.c
}
workload() {
  local tests=$SRC/tests
  "$@" -L C -F ', 0, 0' -j1 -i1 -g -o -t -G -N is_reserved_word -k'1,3,$' "$tests/c-parse.gperf"
  "$@" -L C++ -C -E -S2 -t "$tests/gpc.gperf"
  "$@" -n -k1-8 -l "$tests/modula2.gperf"
  "$@" -D -m5 --ignore-case -P "$tests/ada.gperf"
  "$@" -C -E -G -I -t "$tests/charsets.gperf"
  "$@" -c -7 -d "$tests/c++.gperf" 2>&1
}
