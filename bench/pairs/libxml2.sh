# libxml2, as one module of a product.
# shellcheck source=xslt.bash
source "$HERE/pairs/xslt.bash"
MODULE=lib/libxml2.so.2
