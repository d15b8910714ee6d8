# libxslt as a module of xsltproc.
# shellcheck source=xslt.bash
source "$HERE/pairs/xslt.bash"
MODULE=libxslt.so.1
