# The pair lua-minor, built for AArch64.
# shellcheck source=lua-minor.sh
source "$HERE/pairs/lua-minor.sh"
# shellcheck source=../aarch64.sh
source "$HERE/aarch64.sh"
