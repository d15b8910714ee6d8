# PCRE2: compiles and matches the regular expressions of its tests.
PACKAGE=pcre2/bookworm COMPILER=clang FLAGS=(-fno-pie -no-pie)
compile() {
  cd src
  cp config.h.generic config.h && cp pcre2.h.generic pcre2.h && cp pcre2_chartables.c.dist pcre2_chartables.c
  local file sources=()
  for file in pcre2_*.c; do
    [[ $file =~ dftables|fuzzsupport|jit_test|jit_match|jit_misc|printint|ucptables ]] || sources+=("$file")
  done
  link_c -I. -DHAVE_{CONFIG_H,UNISTD_H,MEMMOVE,STRERROR} -DSUPPORT_{PCRE2_8,UNICODE} -DPCRE2_CODE_UNIT_WIDTH=8 \
    "${sources[@]}" pcre2posix.c pcre2test.c
}
workload() {
  "$@" -q "$SRC/testdata/testinput1"
  "$@" -q "$SRC/testdata/testinput4"
}
