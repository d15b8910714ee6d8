# Expat's xmlwf: checks and rewrites XML.
PACKAGE=expat/bookworm COMPILER=gcc
compile() {
  defines BYTEORDER=1234 XML_{DTD,NS,GE,DEV_URANDOM} XML_CONTEXT_BYTES=1024 HAVE_UNISTD_H >expat_config.h
  link_c -I. -Iexpat/lib expat/lib/xml{parse,role,tok}.c expat/xmlwf/{xmlwf,xmlfile,codepage,unixfilemap}.c
}
workload() {
  python3 "$INPUTS/records.py" xml 400 >records.xml
  iconv -f UTF-8 -t UTF-16 records.xml >wide.xml
  mkdir out
  "$@" -n -p -d out records.xml wide.xml
  "$@" "$SRC/testdata/largefiles/nes96.xml"
  "$@" -r -m -d out records.xml
  "$@" -c -d out records.xml
  head -c 3000 records.xml | "$@" || true
}
