# Growing distance: Lua 5.4.2 -> 5.4.7.
# shellcheck source=lua-trial.bash
source "$HERE/pairs/lua-trial.bash"
OLD=lua5.4/bullseye SAME_NEW_AS=lua-from-5.4.4
