# The pair sqlite, built for AArch64.
# shellcheck source=sqlite.sh
source "$HERE/pairs/sqlite.sh"
# shellcheck source=../aarch64.sh
source "$HERE/aarch64.sh"
