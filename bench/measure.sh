# shellcheck shell=bash disable=SC2034
# The measure: how a binary is optimized, simulated and scored. Shared by `judge` and the demo.
# The caller defines `workload COMMAND...`, which runs COMMAND on the program's input.

BOLT_LAYOUT=(-reorder-blocks=ext-tsp -reorder-functions=cdsort -split-functions -split-all-cold -split-eh)
BOLT_INFER=(-infer-stale-profile)
BOLT_INFER_ALL=(-infer-stale-profile -match-profile-with-function-hash -match-with-call-graph)

die() { echo "${0##*/}: $*" >&2; exit 1; }

# simulate BINARY EXPECTED_OUTPUT: prints taken jumps and calls, instruction cache misses, and page misses. The cache
# is small, so that these programs overflow it as servers overflow real ones, and fully associative, so that luck
# plays no part. The last level stands in for a TLB of 64 pages; the huge data cache keeps data out of it.
simulate() {
  if [[ ! -s $1.events ]]; then
    count_events "$1"
    cmp -s "$1.out" "$2" || die "wrong output from $1; see $1.out"
    mv "$1.counted" "$1.events"
  fi
  cat "$1.events"
}

# count_events BINARY: runs it, and leaves its output in BINARY.out and the three numbers in BINARY.counted.
count_events() {
  workload valgrind -q --log-file="$1.valgrind" --tool=callgrind --callgrind-out-file="$1.trace" --dump-instr=yes \
    --collect-jumps=yes --cache-sim=yes --I1=8192,128,64 --D1=134217728,8,64 --LL=262144,64,4096 "$1" >"$1.out" 2>"$1.err"
  awk -F'[= /]' '/^(jump|jcnd|calls)=/ { taken += $2 } /^totals:/ { misses = $5; pages = $8 }
    END { printf "%.0f %.0f %.0f\n", taken, misses, pages }' "$1.trace" >"$1.counted"
  rm "$1.trace"
}

# stale_share BINARY: the percentage of samples that did not fit, from BOLT's log in BINARY.log.
stale_share() {
  [[ -f $1.log ]] || { echo -; return; }
  sed -n 's/.*samples in the binary (\(.*\)%) belong to functions with invalid.*/\1/p' "$1.log" | grep . || echo 0.0
}

# score: reads rows of `LABEL TAKEN MISSES ...`, the unoptimized binary first and the fresh profile second. Appends to
# each its share of the fresh profile's cut in taken branches, the same for cache misses, and their mean: the score.
score() {
  awk '{ row[NR] = $0; taken[NR] = $2; misses[NR] = $3 }
    function share(v, i) { return 100 * (v[1] - v[i]) / (v[1] - v[2]) + 0 }
    END {
      for (i = 1; i <= NR; i++)
        printf "%s %.1f %.1f %.1f\n", row[i], share(taken, i), share(misses, i), (share(taken, i) + share(misses, i)) / 2
    }'
}
