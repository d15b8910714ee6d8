# Growing distance: Lua 5.2.4 -> 5.4.7.
# shellcheck source=lua-trial.bash
source "$HERE/pairs/lua-trial.bash"
OLD=lua5.2/bookworm SAME_NEW_AS=lua-from-5.4.4
