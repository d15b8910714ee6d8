# Growing distance: Lua 5.1.5 -> 5.4.7.
# shellcheck source=lua-trial.bash
source "$HERE/pairs/lua-trial.bash"
OLD=lua5.1/bookworm SAME_NEW_AS=lua-from-5.4.4
