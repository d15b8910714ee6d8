# yaml-cpp: loads YAML into a tree and prints it.
PACKAGE=yaml-cpp/bookworm COMPILER=clang
compile() {
  one_unit src/*.cpp util/parse.cpp >all.cc
  link_cxx -std=c++11 -DNDEBUG -Iinclude all.cc
}
workload() {
  python3 "$INPUTS/records.py" yaml 200 >records.yaml
  "$@" records.yaml
  iconv -f UTF-8 -t UTF-16 records.yaml | head -c 9000 | "$@" || true
}
