# Another workload: lua-from-5.3, but the old release is profiled on a different script than the new one is scored on.
# shellcheck source=lua-trial.bash
source "$HERE/pairs/lua-trial.bash"
OLD=lua5.3/bookworm SAME_NEW_AS=lua-from-5.4.4
workload() {
  if [[ $SIDE == */old ]]; then "$@" "$WORKLOADS/routes.lua"; else "$@" "$WORKLOADS/portable.lua"; fi
}
