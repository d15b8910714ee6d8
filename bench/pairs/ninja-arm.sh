# The pair ninja, built for AArch64.
# shellcheck source=ninja.sh
source "$HERE/pairs/ninja.sh"
# shellcheck source=../aarch64.sh
source "$HERE/aarch64.sh"
