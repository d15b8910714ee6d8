# A product of four modules: xsltproc with libxslt, libexslt and libxml2, from 1.1.34 and 2.9.10 to 1.1.35 and 2.9.14.
# gcc -O2. It is built once, in $CORPUS/xslt. Each of its pairs names a file of the installed product in MODULE, and has
# that as its binary.
OLD=bullseye NEW=bookworm

product_side() { echo "$CORPUS/xslt/${SIDE##*/}"; }

fetch() {
  local product
  product=$(product_side)
  if [[ ! -d $product/install ]]; then
    rm -rf "$product"
    unpack_source "libxml2/$1" "$product/src/libxml2"
    unpack_source "libxslt/$1" "$product/src/libxslt"
  fi
  mkdir -p "$SIDE"
  ln -s "$product/src" "$SIDE/src"
}

# install_package FOLDER PREFIX [CONFIGURE FLAG]...
install_package() (
  cd "$1" || exit
  [[ -f configure ]] || autoreconf -fi
  # Without srand, libxml2's hash tables are the same on every run.
  ./configure --prefix="$2" --disable-static --disable-dependency-tracking --without-python "${@:3}" ac_cv_func_srand=no \
    CFLAGS='-O2 -g -w -fno-reorder-blocks-and-partition' LDFLAGS=-Wl,--emit-relocs
  if [[ $1 == libxml2 ]]; then
    make -j"$JOBS" install-libLTLIBRARIES install-binSCRIPTS
    make -C include install
  else
    for folder in libxslt libexslt xsltproc; do make -j"$JOBS" -C "$folder" install; done
  fi
)

compile_product() {
  local product
  product=$(product_side)
  if [[ ! -d $product/install ]]; then
    cd -P . || return
    install_package libxml2 "$product/staging" --without-zlib --without-lzma --without-icu --without-http --without-ftp
    install_package libxslt "$product/staging" --without-crypto --with-libxml-prefix="$product/staging"
    mv "$product/staging" "$product/install"
  fi
}

compile() {
  compile_product
  cp "$(product_side)/install/$MODULE" "$SIDE/bin"
}

prepare() { awk -v n=250 -f "$WORKLOADS/catalog.awk" >"$DIR/catalog.xml"; }

# The last word stands for the module. A library goes where the loader looks first, and xsltproc takes its place.
workload() {
  local install folder program=${*: -1} status=0
  install=$(product_side)/install folder=$(mktemp -d)
  if [[ $MODULE == lib/* ]]; then
    ln -s "$program" "$folder/${MODULE#lib/}"
    program=$install/bin/xsltproc
  fi
  LD_LIBRARY_PATH=$folder:$install/lib "${@:1:$#-1}" "$program" "$WORKLOADS/catalog.xsl" "$DIR/catalog.xml" || status=$?
  rm -r "$folder"
  return "$status"
}
