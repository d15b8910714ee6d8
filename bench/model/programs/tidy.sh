# HTML Tidy: repairs and reformats web pages. It exits with 1 or 2 after warnings or errors.
PACKAGE=tidy-html5/bookworm COMPILER=gcc FLAGS=(-fno-pie -no-pie)
compile() { link_c -Iinclude -Isrc -DLIBTIDY_VERSION='"5"' -DRELEASE_DATE='""' -DSUPPORT_CONSOLE_APP=1 src/*.c console/tidy.c; }
workload() {
  python3 "$INPUTS/records.py" html 100 >page.html
  python3 "$INPUTS/records.py" xml 100 >records.xml
  "$@" -indent -wrap 80 -utf8 page.html 2>&1 || (($? <= 2))
  "$@" -clean -asxhtml -access 3 -numeric --sort-attributes alpha page.html 2>&1 || (($? <= 2))
  "$@" -bare -omit --word-2000 yes --logical-emphasis yes --enclose-text yes page.html 2>&1 || (($? <= 2))
  "$@" -xml -indent -utf8 records.xml 2>&1 || (($? <= 2))
}
