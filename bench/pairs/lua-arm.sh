# The pair lua, built for AArch64.
# shellcheck source=lua.sh
source "$HERE/pairs/lua.sh"
# shellcheck source=../aarch64.sh
source "$HERE/aarch64.sh"
