# Growing distance: Lua 5.4.4 -> 5.4.7.
# shellcheck source=lua-trial.bash
source "$HERE/pairs/lua-trial.bash"
OLD=lua5.4/bookworm
