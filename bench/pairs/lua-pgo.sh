# Compiler profiles: lua-from-5.3, but each release is itself built with gcc's -fprofile-use.
# shellcheck source=lua-trial.bash
source "$HERE/pairs/lua-trial.bash"
OLD=lua5.3/bookworm
compile() {
  compile_lua -fprofile-generate
  workload ./lua
  compile_lua -fprofile-use -Werror=missing-profile
  cp lua "$SIDE/bin"
}
