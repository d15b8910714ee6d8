# Code that moves between modules: the new xsltproc has its three libraries linked in.
# shellcheck source=xslt.bash
source "$HERE/pairs/xslt.bash"
MODULE=bin/xsltproc
compile() {
  compile_product
  if [[ $SIDE == */old ]]; then
    cp "$(product_side)/install/$MODULE" "$SIDE/bin"
  else
    gcc libxslt/xsltproc/xsltproc.o libxslt/lib{xslt,exslt}/.libs/*.o libxml2/.libs/*.o -lm -Wl,--emit-relocs -o "$SIDE/bin"
  fi
}
