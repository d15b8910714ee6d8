# Hunspell: checks spelling and suggests corrections, with dictionaries from its tests.
PACKAGE=hunspell/bookworm COMPILER=clang FLAGS=(-fno-pie -no-pie)
compile() { link_cxx -std=c++11 -DHUNSPELL_STATIC src/hunspell/*.cxx src/tools/example.cxx; }
workload() {
  local name
  for name in base base_utf morph germancompounding compoundrule4 checkcompoundpattern checksharps phone map rep sug \
    allcaps opentaal_keepcase alias break hu; do
    cat "$SRC/tests/$name".{good,wrong} >words 2>/dev/null || true
    "$@" "$SRC/tests/$name".{aff,dic} words
  done
}
