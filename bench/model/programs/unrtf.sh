# UnRTF: converts word processor documents to HTML, LaTeX and text.
PACKAGE=unrtf/bookworm COMPILER=gcc
compile() {
  link_c -DHAVE_{CTYPE,STDIO,STDLIB,STRING,UNISTD,MALLOC}_H -D{PACKAGE_VERSION,PKGDATADIR}='"."' -include stdio.h src/*.c
}
workload() {
  local file
  for file in "$SRC"/tests/*.rtf; do "$@" -P "$SRC/outputs" --html "$file"; done
  "$@" -P "$SRC/outputs" --latex "$SRC/tests/character_formatting.rtf"
  "$@" -P "$SRC/outputs" --text "$SRC/tests/lists.rtf"
}
