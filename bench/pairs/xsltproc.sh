# xsltproc, as one module of a product.
# shellcheck source=xslt.bash
source "$HERE/pairs/xslt.bash"
MODULE=bin/xsltproc
