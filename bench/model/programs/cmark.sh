# cmark: converts Markdown to each of its five formats.
PACKAGE=cmark/bookworm COMPILER=clang
compile() {
  { echo '#include <stdbool.h>' && defines HAVE___BUILTIN_EXPECT CMARK_INLINE=inline 'CMARK_ATTRIBUTE(x)=__attribute__(x)'; } >src/config.h
  defines CMARK_EXPORT= >src/cmark_export.h
  defines CMARK_VERSION=0x1e02 'CMARK_VERSION_STRING="0.30.2"' >src/cmark_version.h
  link_c -DNDEBUG -Isrc src/*.c
}
workload() {
  local format
  for format in html xml man latex commonmark; do
    "$@" --to "$format" --smart --width 72 "$SRC"/{*.md,changelog.txt,test/spec.txt} "$SRC"/bench/samples/*.md
  done
  "$@" --sourcepos --validate-utf8 --unsafe "$SRC"/bench/samples/*.md
}
