# pugixml: queries a document with XPath, edits it and saves it.
PACKAGE=pugixml/bookworm COMPILER=gcc FLAGS=(-flto)
compile() { link_cxx -DNDEBUG -Isrc src/pugixml.cpp "$INPUTS/pugixml_driver.cc"; }
workload() {
  python3 "$INPUTS/records.py" xml 200 >records.xml
  "$@" records.xml "$SRC"/docs/samples/*.xml
}
