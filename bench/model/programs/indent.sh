# GNU indent: formats C in three styles.
PACKAGE=indent/bookworm COMPILER=gcc
compile() {
  defines HAVE_{UNISTD_H,STRING_H,DIRENT_H,UTIME_H,MALLOC_H,ERRNO_H,LOCALE_H,MEMCPY,MEMMOVE,STRCHR} \
    {PACKAGE,PACKAGE_STRING,VERSION,LOCALEDIR}='""' >config.h
  link_c -I. -Isrc -DHAVE_CONFIG_H src/{args,backup,code_io,comments,globs,handletoken,indent,lexi,output,parse,utils}.c
}
workload() {
  cp "$SRC"/src/{args,comments,handletoken,lexi,output}.c "$SRC/src/indent.h" .
  "$@" -npro -linux ./*.[ch]
  "$@" -npro -gnu -fca -bad -bap ./*.[ch]
  "$@" -npro -orig -T size_t -l100 ./*.[ch]
}
