# libxml2's xmllint: parses, validates, queries and canonicalizes XML and HTML.
PACKAGE=libxml2/bookworm COMPILER=clang
compile() {
  ./configure CC=clang-19 CFLAGS=-w --with-minimum --with-{tree,output,push,reader,valid,regexps,xpath,html,c14n,pattern,sax1} \
    --without-{python,lzma,zlib} --disable-shared --disable-dependency-tracking
  link_c -I. -Iinclude {SAX2,HTMLparser,HTMLtree,buf,c14n,chvalid,dict,encoding,entities,error,globals,hash,list}.c \
    {parser,parserInternals,pattern,threads,tree,uri,valid,xmlIO,xmlmemory,xmlreader,xmlregexp,xmlsave,xmlstring}.c \
    {xmlunicode,xpath,xmllint}.c -lm
}
workload() {
  python3 "$INPUTS/records.py" xml 300 >records.xml
  python3 "$INPUTS/records.py" html 100 >page.html
  "$@" --nonet --format --noent records.xml
  "$@" --nonet --valid --encode ISO-8859-1 records.xml 2>&1 || true
  "$@" --nonet --stream records.xml
  "$@" --nonet --c14n records.xml
  "$@" --nonet --xpath '//part[size/@mm > 300 and contains(name, "steel")]/name | //note[position() = last()]/b' records.xml
  "$@" --nonet --html page.html "$SRC/doc/FAQ.html" 2>&1
}
