# JsonCpp: reads and rewrites JSON with its old and new readers and three writers.
PACKAGE=libjsoncpp/bookworm COMPILER=gcc
compile() {
  one_unit src/lib_json/*.cpp >library.cc
  link_cxx -Iinclude library.cc src/jsontestrunner/main.cpp
}
workload() {
  local writer file
  python3 "$INPUTS/records.py" json 150 >records.json
  cp "$SRC"/test/data/legacy_test_{comment_0?,complex_01,string_unicode_0?}.json .
  for writer in StyledWriter StyledStreamWriter BuiltStyledStreamWriter; do "$@" --json-writer "$writer" records.json; done
  for file in legacy*.json; do "$@" "$file"; done
  "$@" --json-checker "$SRC/test/jsonchecker/pass1.json"
  "$@" --json-checker "$SRC/test/jsonchecker/fail10.json" || true
}
