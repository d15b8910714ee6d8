# libxml2 as a module of xsltproc.
# shellcheck source=xslt.bash
source "$HERE/pairs/xslt.bash"
MODULE=libxml2.so.2
