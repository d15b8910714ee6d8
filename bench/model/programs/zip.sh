# Info-ZIP: creates an archive, updates it, prunes it and repairs it.
PACKAGE=zip/bookworm COMPILER=clang
compile() {
  link_c -std=gnu89 -I. -DUNIX -DLARGE_FILE_SUPPORT -DUNICODE_SUPPORT -DHAVE_{DIRENT,TERMIOS}_H \
    {zip,zipfile,zipup,fileio,util,globals,crypt,ttyio,crc32,deflate,trees,unix/unix}.c
}
workload() {
  cp -r "$SRC"/{man,unix,proginfo,win32} .
  "$@" -r all.zip man unix proginfo -x '*.h'
  "$@" -r -1 -l -g all.zip win32 -i '*.c' '*.txt'
  touch -d tomorrow unix/*.c
  "$@" -u -9 all.zip unix/*
  "$@" -d all.zip 'proginfo/*.txt'
  "$@" -sf all.zip
  "$@" -F all.zip --out fixed.zip
  "$@" -r -P secret -s 64k parts.zip proginfo
}
