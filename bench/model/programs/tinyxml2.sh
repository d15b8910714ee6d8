# TinyXML-2: its test program, which parses, edits and prints documents.
PACKAGE=tinyxml2/bookworm COMPILER=clang FLAGS=(-fno-pie -no-pie)
compile() { link_cxx tinyxml2.cpp xmltest.cpp; }
workload() {
  cp -r "$SRC/resources" .
  mkdir -p resources/out
  "$@"
}
